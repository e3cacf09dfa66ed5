// The pairs of objects that a group may keep apart. A search has few, so it tests them all.
#pragma once

#include "model/state.hpp"

namespace ontonet::search {

class Couples {
 public:
  explicit Couples(const Problem& problem) {
    if (!problem.has_groups()) return;
    std::vector<Vec3> halves;
    halves.reserve(problem.size()), all_.reserve(problem.size() * problem.size() / 2);
    for (const Body& body : problem.bodies) {
      Vec3& half = halves.emplace_back(upright_half(body, body.right));
      if (body.turns) half.head<2>().setConstant(body.arm + body.radius);
    }
    for (int a = 0; a < problem.size(); ++a) {
      for (int b = a + 1; b < problem.size(); ++b) {
        const Body &one = problem.bodies[a], &other = problem.bodies[b];
        if ((one.fixed && other.fixed) || !(one.box || other.box)) continue;
        Vec3 extent = (halves[a] + halves[b]).array() + problem.widest_gap;
        for (int k = problem.space; k < 3; ++k) extent[k] = kInfinity;
        all_.push_back({a, b, extent});
      }
    }
  }

  std::size_t size() const { return all_.size(); }

  // Calls visit(term, a, b) for the terms of the pairs that may meet.
  template <class Visit>
  void for_each_suspect(const State& state, Visit&& visit) const {
    for (const auto& [a, b, extent] : all_) {
      if (((state.centre(a) - state.centre(b)).cwiseAbs() - extent).maxCoeff() >= 0) continue;
      state.problem.for_each_pair_term(a, b, [&](Term term) {
        if (std::exchange(term.corner_a, 0) >= 0) visit(term, a, b);  // it serves for both corners
      });
    }
  }

 private:
  struct Couple {
    int a, b;
    Vec3 extent;  // they are clear if their offset exceeds it anywhere
  };

  std::vector<Couple> all_;
};

}  // namespace ontonet::search
