// Angles, wrapped to ±π and scaled by a's size so that every violation is a length.
// heading: f = size · (yaw_a − yaw_b − angle), or without b.
// bearing: f = size · (the direction of a's front − the direction d from a to b); the latter
//          changes with x_b as d⊥ / ‖d‖².
#pragma once

#include "model/state.hpp"

namespace ontonet {

// The yaw of a at which f = 0.
inline double wanted_yaw(const Term& term, const State& state) {
  if (term.kind == Kind::heading) return term.nx + (term.b == kNone ? 0 : state.yaw(term.b));
  const Vec3 line = state.centre(term.b) - state.centre(term.a);
  return line.x() == 0 && line.y() == 0 ? state.yaw(term.a) : std::atan2(-line.x(), line.y());
}

inline bool is_exact_heading(const Term& term) {
  return term.kind == Kind::heading && !term.soft() && term.lower == term.upper;
}

// Turns one of an exact heading's objects so that it holds.
inline void pin(const Term& term, int object, State& state) {
  state.set_yaw(object, object == term.a ? wanted_yaw(term, state) : state.yaw(term.a) - term.nx);
}

inline Slope heading(const Term& term, const State& state) {
  const double size = state.problem.bodies[term.a].size;
  Slope slope{size * wrap(state.yaw(term.a) - wanted_yaw(term, state)), Vec3::Zero(), size, -size};
  if (term.kind == Kind::bearing) {
    const Vec2 line = (state.centre(term.b) - state.centre(term.a)).head<2>();
    slope.turn_b = 0;
    if (line.squaredNorm() > 0)
      slope.normal.head<2>() = size * perpendicular(line) / line.squaredNorm();
  }
  return slope;
}

}  // namespace ontonet
