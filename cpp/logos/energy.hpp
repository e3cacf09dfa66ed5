// Eq. 5: E = λ_data/N · Σ_anchors ‖s − ref‖² + λ_phys/|C_p| · Σ φ² + λ_logic/|C_l| · Σ ψ²,
// where φ and ψ are the violations of the same terms that repair solves.
#pragma once

#include "geometry/near_pairs.hpp"
#include "logos/curvature.hpp"
#include "model/evaluate.hpp"

namespace ontonet {

using Parts = Eigen::Array3d;  // data, physics, logic

// A problem with its observations. The constructor takes arrays in the scene's order.
struct Task {
  Task(std::shared_ptr<const Problem> of, const Vector& references, const Vector& anchors,
       std::vector<bool> physical_rules, std::span<const std::int64_t> edges);

  int part_of(const Term& term) const { return term.rule == kNone || physical[term.rule] ? 1 : 2; }

  std::shared_ptr<const Problem> problem;
  Vector reference;            // laid out like x
  Vector anchor;               // each object's weight in the data part; 0 if it is not anchored
  std::vector<bool> physical;  // by rule
  Parts counts;                // N, |C_p| and |C_l|, each at least 1
  Graph graph;
};

class Energy {
 public:
  Energy(const Task& task, const Context& context);

  // Returns the three sums of squares. With `scale` as their factors in E, it finds ∇E, and the
  // stiffness that makes −∇E / stiffness lead each object to the weighted mean of its reference and
  // of the nearest points of its violated terms. `moved` says that only move() changed the state.
  Parts measure(const State& state, const Parts& scale, bool moved);

  // to = from + gain · ∇E, for one object. What cannot change must be equal in both already.
  void move(int object, double gain, const Vector& from, Vector& to);

  Vector stiffness, squared_norms;  // by object

 private:
  void add(const Term& term, const State& state, const Parts& scale);

  const Task& task_;
  const Problem& problem_;
  const Context& context_;
  static constexpr double kSkin = 0.25;
  NearPairs near_{kSkin};
  std::ptrdiff_t longest_list_ = 0;
  Parts sums_;
  std::vector<int> locked_;  // variables
  // Most rules see only a state's head, its position. The tail just shrinks towards the reference,
  // so its gradient is never stored.
  int head_;
  bool tail_pushed_ = false;
  Vector gradient_, pulls_, tail_distances_;
};

}  // namespace ontonet
