// f is the distance between two bodies, of which one has a shape. With a lower bound it is their
// clearance: see Pieces. That is not convex, so no proof rests on it.
#pragma once

#include "geometry/pieces.hpp"
#include "model/state.hpp"

namespace ontonet {

inline Pieces pieces_of(const Term& term, const State& state) {
  const Pair own = state.pair(term.a, term.b);
  return {{state.problem.first_body(term), own.b, own.right_a, own.right_b, own.offset, own.space},
          term.in_frame};
}

// By how much two pieces may be too near, and still count as clear.
inline double slack_of(const Term& term, const State& state) {
  const auto& bodies = state.problem.bodies;
  const double reach = (state.centre(term.a).cwiseAbs() + state.centre(term.b).cwiseAbs() +
                        bodies[term.a].half + bodies[term.b].half)
                           .head<2>()
                           .sum();
  return std::max<double>(term.tolerance / 4, 4 * kRounding * (reach + std::abs(term.lower)));
}

// Whether the lower bound holds, to a share of its tolerance. In a slot that is a hair too narrow
// the way out is long, so this goes by the distance alone.
inline bool is_clear(const Term& term, const State& state, const Context& context, double share) {
  const double least = term.lower - std::max(share * term.allowed(context), slack_of(term, state));
  return !pieces_of(term, state).nearest(least, least).pieces;
}

inline Slope shapes(const Term& term, const State& state) {
  const Pieces pieces = pieces_of(term, state);
  if (term.first != kNone) return pieces.meeting({term.first, term.second}).distance();
  if (term.lower == -kInfinity) return pieces.nearest(kInfinity).slope;
  return pieces.clearance(term.lower, slack_of(term, state),
                          state.problem.locked_axes(term.a, term.b));
}

}  // namespace ontonet
