// Every rule becomes terms of one form: lower ≤ f(x) ≤ upper.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "geometry/body.hpp"
#include "runtime/control.hpp"

namespace ontonet {

inline constexpr int kNone = -1;

// What f is. Each has a file of its own beside this one, and a line in evaluate.hpp.
enum class Kind : std::uint8_t {
  difference,  // of two coordinates
  linear,      // a sparse row
  plane,       // an offset along a direction, between centres or faces
  radial,      // the length of a block of coordinates
  apart,       // the largest clearance between two boxes
  gap,         // the distance between two surfaces
  farthest,    // from a centre to a box's farthest corner
  shapes,      // the distance between two bodies, of which one has a shape
  heading,     // a yaw, less another
  bearing,     // a yaw, less the direction to another object
  custom,      // a user's function
  whole,       // a coordinate, less the nearest multiple of a step
  never,       // 0, which is out of its bounds whatever the tolerance
  choice,      // either-or: no f, but options that are lists of terms
};

struct Term {
  double lower = -kInfinity, upper = kInfinity;
  double softness = 0;    // 1 / weight; 0 if hard
  double nx = 1, ny = 0;  // plane: the normal. difference: nx > 0 scales it. heading: an angle.
                          // whole: the step
  int a = kNone, b = kNone;
  // difference: a's coordinate and b's. radial: a block's first coordinate and its length.
  // linear, custom: a range of entries. choice: a range of options.
  // shapes: a piece of each, or kNone for the whole bodies.
  int first = 0, second = 0;
  int rule = kNone;     // index in the scene's rules
  float tolerance = 0;  // from its own lengths; 0 if it has none. See tolerance.hpp
  Kind kind = Kind::difference;
  std::int8_t reach_a = 0, reach_b = 0;    // plane: how each body's reach counts, −1, 0 or 1
  std::int8_t corner_a = 0, corner_b = 0;  // see reach()
  bool in_frame = false;    // plane: the normal is in b's own axes. shapes: b's outside
  std::uint8_t locked = 0;  // apart, gap: see is_open()
  std::uint8_t strip = 0;   // plane, shapes: which of a's strips stands in for it, from 1

  bool soft() const { return softness > 0; }
  bool straight() const { return kind <= Kind::plane; }  // f is linear while nothing turns
  bool round() const { return kind == Kind::radial || kind == Kind::gap || kind == Kind::farthest; }
  bool either() const { return kind == Kind::apart || kind == Kind::choice || kind == Kind::whole; }
  // What tells it from the problem's other terms.
  auto identity() const {
    return std::tuple(rule, kind, a, b, first, second, lower, upper, nx, ny);
  }
  // The bound that a multiplier of this sign pushes against.
  double bound(double sense) const { return sense > 0 ? lower : upper; }
  double excess(double value) const { return std::max(lower - value, value - upper); }
  double allowed(const Context& context) const {
    return context.tolerance > 0 ? context.tolerance : tolerance;
  }
  // Solvers aim inside the tolerance, so that their answers survive rounding.
  double target(const Context& context) const { return 0.5 * allowed(context); }
};

}  // namespace ontonet
