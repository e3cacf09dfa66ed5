// What multipliers prove. A straight term, or a tangent of a convex one, is a row aᵢ·move ≥ rᵢ that
// every legal state obeys. With W the mobility, sᵢ a row's softness, and any λ ≥ 0:
//
//   cost ≥ 2·Σ λᵢrᵢ − ‖Σ λᵢaᵢ‖²_W − Σ sᵢλᵢ² + ‖move − W·Σ λᵢaᵢ‖²_{1/W}          (weak duality)
//   no state is legal if the rows are hard, Σ λᵢaᵢ = 0 and Σ λᵢrᵢ > 0                (Farkas)
//
// A cycle of differences with a positive sum is the second case, with every λ equal. A variable
// with a charge has no weight, so a bound needs Σ λᵢaᵢ = 0 there too.
#pragma once

#include "model/alternatives.hpp"
#include "proof/evidence.hpp"

namespace ontonet {

class Combination {
 public:
  // The state must be the start, but for pinned yaws.
  Combination(State& start, const Pins& pins, const Cells& cells, const Context& context);

  void clear();
  // Leaves out a term that gives no such row, which only weakens the claim.
  void add(const Term& term, const Multiplier& multiplier, std::span<const double> cuts, bool ray);

  // The bound, without its last part.
  double bound();
  // Sets the free variables of x to start + W·Σ λᵢaᵢ, from where that last part is measured.
  void place(Vector& x) const;
  // Farkas's second condition, by more than the terms' tolerances.
  bool has_demand() const { return demand_ > doubt_ && std::isfinite(demand_); }
  // The variables at which his first may fail, some perhaps twice; and whether it does.
  std::span<const int> touched() const { return touched_; }
  bool pulls(int variable) const;

 private:
  State& start_;
  const Problem& problem_;
  const Pins& pins_;
  const Cells& cells_;
  const Context& context_;
  Vector pull_, pull_size_;  // Σ λᵢaᵢ; and Σ |λᵢaᵢ|, where it must be 0
  long double demand_ = 0;   // Σ λᵢrᵢ
  double doubt_ = 0;         // how much of that may be rounding or, for a ray, tolerance
  struct Soft {
    int slot;
    double root;  // λ·√s
  };
  std::vector<Soft> soft_;
  std::vector<int> touched_;    // the variables where it must be 0
  std::vector<int> variables_;  // of one term
  bool bounding_ = false;
};

}  // namespace ontonet
