// How an answer y changes with its input x and the values θ. Differentiating the conditions in
// local/stationary.hpp gives the system of local/kkt.hpp for (dy, −dλ), with
//   g = M·dx − dM·(y − x) + Σ λ·∂θ∇f·dθ   and   r = d(bound) − ∂θf·dθ.
// It is symmetric, so the same solve gives the transpose.
#pragma once

#include "model/builder.hpp"
#include "solver/local/kkt.hpp"

namespace ontonet {

// Where the values that are parameters begin among them; kNone for those that are constant.
struct ValueSlots {
  int sizes = kNone, radii = kNone, weights = kNone;
};

class Derivative {
 public:
  // `answer` has the problem's stride, and is in the scene's order.
  Derivative(const std::shared_ptr<const Structure>& structure, const Values& values,
             const ValueSlots& slots, std::span<const double> answer, const Context& context);

  // Each gives NaN if the answer has no derivative that can be found.
  void push_forward(std::span<const double> dx, std::span<const double> dparameters,
                    std::span<double> dy);
  void pull_back(std::span<const double> dy, std::span<double> dx, std::span<double> dparameters);

  // For each row of the matrices: y = x + Σ multiplier·row / weight, where only those push.
  void write_multipliers(std::span<double> by_row);

 private:
  // ∂g[index] / ∂θ[slot] or, for an index beyond the variables, ∂r / ∂θ[slot].
  struct Rate {
    int index, slot;
    double rate;
  };

  void rate_weights();
  bool is_stationary();
  Kkt::Answer solve(const Vector& g, const Vector& r);
  void rate_extent(int row, int object, double& extent, int slot, double factor);
  std::optional<Term> term_now(const Tight& tight);
  template <class Visit>
  void for_each_anchored(Visit&& visit) const;
  Vector widened(std::span<const double> positions) const;

  const Values& values_;
  const ValueSlots& slots_;
  const Context& context_;
  std::vector<Origin> origins_;
  Problem problem_;
  State state_;
  std::vector<Tight> terms_;
  std::vector<Rate> rates_;
  std::optional<Kkt> kkt_;
  bool misread_ = false;  // the tight terms; then every derivative is NaN
};

}  // namespace ontonet
