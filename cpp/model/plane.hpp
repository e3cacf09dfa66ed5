// f = n·(x_a − x_b) + reach_a · h_a(reach_a · n) + reach_b · h_b(−reach_b · n), where h is reach()
// and n lies in plan. If n is given in b's axes it turns with b, so that ∂f/∂yaw_b gains n⊥·(x_a −
// x_b) − reach_a · h_a′.
#pragma once

#include "model/state.hpp"

namespace ontonet {

inline Slope plane(const Term& term, const State& state) {
  Vec2 normal(term.nx, term.ny), offset = state.centre(term.a).head<2>();
  if (term.b != kNone) offset -= state.centre(term.b).head<2>();
  if (term.in_frame) {
    normal = term.nx * state.right(term.b) + term.ny * perpendicular(state.right(term.b));
  }
  Slope slope{normal.dot(offset), {normal.x(), normal.y(), 0}};
  auto add_reach = [&](const Body& body, int object, int factor, int sense, int corner,
                       double& rate) {
    if (factor == 0) return;
    const Reach h = reach(body, state.right(object), sense * factor * normal, corner);
    slope.value += factor * h.length;
    rate = factor * h.rate;
  };
  add_reach(state.problem.first_body(term), term.a, term.reach_a, 1, term.corner_a, slope.turn_a);
  if (term.b != kNone)
    add_reach(state.problem.bodies[term.b], term.b, term.reach_b, -1, term.corner_b, slope.turn_b);
  if (term.in_frame) slope.turn_b = perpendicular(normal).dot(offset) - slope.turn_a;
  return slope;
}

}  // namespace ontonet
