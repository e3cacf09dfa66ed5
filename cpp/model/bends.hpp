// The curvature of a distance while nothing turns: ∇²f = Σ curvature·t·tᵀ over some directions t.
// Round a point at distance ρ that is 1/ρ across the normal; along a face or an edge it is 0.
#pragma once

#include "model/evaluate.hpp"

namespace ontonet {

// Calls visit(t, curvature). For a length, the directions include the normal itself, which a step
// that keeps to the term's bound never takes.
template <class Visit>
void for_each_bend(const Term& term, const State& state, Visit&& visit) {
  const Problem& problem = state.problem;
  Entry entries[6];
  if (term.kind == Kind::radial) {
    const double length = value_of(term, state);
    for (int k = term.first; k < term.first + term.second && length > 0; ++k) {
      entries[0] = {problem.variable(term.a, k), 1}, entries[1] = {problem.variable(term.b, k), -1};
      visit(std::span<const Entry>(entries, term.b == kNone ? 1 : 2), 1 / length);
    }
    return;
  }
  const Slope slope = body_slope(term, state);
  const Pair pair = state.pair(term.a, term.b);
  const bool far = term.kind == Kind::farthest;
  const double distance = slope.value + (far ? 0 : pair.a.radius + pair.b.radius);
  const Vec2 plan = slope.normal.head<2>();
  if (!(distance > 0) || plan.isZero(0)) return;
  auto bend = [&](const Vec3& t) {
    const int axes = std::min(problem.space, 3);
    for (int k = 0; k < axes; ++k) {
      entries[k] = {problem.variable(term.a, k), t[k]};
      entries[axes + k] = {problem.variable(term.b, k), -t[k]};
    }
    visit(std::span<const Entry>(entries, 2 * axes), 1 / distance);
  };
  auto is_on_face = [&](const Body& body, const Vec2& right) {
    return body.box &&
           std::abs(plan.dot(right) * plan.dot(perpendicular(right))) < 1e-12 * plan.squaredNorm();
  };
  const Vec3 level = Vec3(-plan.y(), plan.x(), 0).normalized();
  if (far || !(is_on_face(pair.a, pair.right_a) || is_on_face(pair.b, pair.right_b))) bend(level);
  if (problem.space > 2 && (far || slope.normal.z() != 0)) {
    const double z = slope.normal.z();
    bend({-z * level.y(), z * level.x(), plan.norm()});
  }
}

}  // namespace ontonet
