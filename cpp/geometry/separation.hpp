// Two boxes are apart exactly when some face normal n of either one has
//   |n·(x_a − x_b)| ≥ h_a(n) + h_b(n).
#pragma once

#include "geometry/body.hpp"

namespace ontonet {

struct SeparatingAxis {
  Vec3 normal;
  double need;            // h_a + h_b
  double rate_a, rate_b;  // of `need`, by each yaw
  bool on_a;              // the normal turns with a, else with b
};

// Visits each axis once. `corner` = ±1 picks the corners that lead under one sense of twist.
template <class Visit>
void for_each_axis(const Pair& pair, int corner, Visit&& visit) {
  auto faces = [&](bool on_a) {
    const Body &own = on_a ? pair.a : pair.b, &other = on_a ? pair.b : pair.a;
    Vec2 normal = on_a ? pair.right_a : pair.right_b;
    for (int k = 0; k < std::min(pair.space, 2); ++k, normal = perpendicular(normal)) {
      const Reach h = reach(other.half, on_a ? pair.right_b : pair.right_a, normal,
                            on_a == (k == 1) ? corner : -corner);
      const double rate_b = on_a ? h.rate : -h.rate;
      visit(SeparatingAxis{
          {normal.x(), normal.y(), 0}, own.half[k] + h.length, -rate_b, rate_b, on_a});
    }
  };
  const bool parallel =
      pair.right_a.dot(pair.right_b) * pair.right_a.dot(perpendicular(pair.right_b)) == 0;
  if (pair.a.box || !pair.b.box) faces(true);
  if (pair.b.box && (!pair.a.box || !parallel || corner != 0)) faces(false);
  if (pair.space > 2) {
    visit(SeparatingAxis{Vec3::UnitZ(), pair.a.half.z() + pair.b.half.z(), 0, 0, true});
  }
}

// The clearance along one axis. Only b may have open sides.
inline Slope clearance(const Pair& pair, const SeparatingAxis& axis) {
  Vec3 normal = sign(axis.normal.dot(pair.offset)) * axis.normal;
  if (pair.b.is_endless(normal) && pair.b.is_endless(normal *= -1)) return {};
  const double swing = perpendicular(normal.head<2>()).dot(pair.offset.head<2>());
  return {normal.dot(pair.offset) - axis.need, normal, (axis.on_a ? swing : 0) - axis.rate_a,
          (axis.on_a ? 0 : swing) - axis.rate_b};
}

// Whether the pair can move along `normal`, given a bit for each axis on which both are locked.
inline bool is_open(const Vec3& normal, unsigned locked) {
  for (int k = 0; k < 3; ++k) {
    if (normal[k] != 0 && !(locked >> k & 1)) return true;
  }
  return false;
}

// The largest clearance. A locked axis is no way out, so it counts only if it gives `enough`.
inline Slope separation(const Pair& pair, int corner, unsigned locked, double enough) {
  Slope best, any;
  for_each_axis(pair, corner, [&](const SeparatingAxis& axis) {
    const Slope slope = clearance(pair, axis);
    Slope& kept = !locked || slope.value >= enough || is_open(axis.normal, locked) ? best : any;
    if (slope.value > kept.value) kept = slope;
  });
  return best.value > -kInfinity ? best : any;
}

}  // namespace ontonet
