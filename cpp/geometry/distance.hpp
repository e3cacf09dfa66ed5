// Straight-line distances between bodies.
#pragma once

#include "geometry/separation.hpp"

namespace ontonet {

// The shortest line in plan between two boxes that are apart starts at a corner of one of them.
inline Slope plan_distance(const Pair& pair) {
  Slope best{kInfinity};
  auto corners = [&](const Body& own, const Vec2& right, const Body& other, const Vec2& other_right,
                     double sense) {
    const Vec2 other_front = perpendicular(other_right);
    for (int corner = 0; corner < (own.box ? 4 : 1); ++corner) {
      const Vec2 arm = (corner & 1 ? 1 : -1) * own.half.x() * right +
                       (corner & 2 ? 1 : -1) * own.half.y() * perpendicular(right);
      const Vec2 point = sense * pair.offset.head<2>() + arm;
      const Vec2 local(point.dot(other_right), point.dot(other_front));
      Vec2 out = local - local.cwiseMin(other.half.head<2>()).cwiseMax(-other.half.head<2>());
      for (int k = 0; k < 2 && other.open; ++k) out[k] *= !other.is_endless(out[k] * Vec3::Unit(k));
      const double length = out.norm();
      if (length == 0) best.value = 0;  // they touch, and the line has no direction
      if (length >= best.value) continue;
      const Vec2 n = (out.x() * other_right + out.y() * other_front) / length;
      const double own_rate = n.dot(perpendicular(arm)), other_rate = -n.dot(perpendicular(point));
      best = {length, sense * Vec3(n.x(), n.y(), 0), sense > 0 ? own_rate : other_rate,
              sense > 0 ? other_rate : own_rate};
    }
  };
  if (pair.b.box) corners(pair.a, pair.right_a, pair.b, pair.right_b, 1);
  if (pair.a.box) corners(pair.b, pair.right_b, pair.a, pair.right_a, -1);
  return best;
}

// The gap between two surfaces, at least one of them a box's; minus the depth where they overlap.
inline Slope surface_distance(const Pair& pair, unsigned locked) {
  Pair flat = pair;
  flat.space = std::min(pair.space, 2);
  Slope slope = separation(flat, 0, locked, 0);
  if (slope.value > 0) {
    const Slope exact = plan_distance(flat);
    if (exact.value > 0 && exact.value < kInfinity) slope = exact;
  }
  if (pair.space > 2) {
    const Slope height =
        clearance(pair, {Vec3::UnitZ(), pair.a.half.z() + pair.b.half.z(), 0, 0, true});
    if (height.value >= 0 || is_open(height.normal, locked)) slope = with_height(slope, height);
  }
  slope.value -= pair.a.radius + pair.b.radius;
  return slope;
}

// From the centre of b to the farthest corner of a or, with `corner` from 1 to 8, to that one of
// a box.
inline Slope farthest_distance(const Pair& pair, int corner) {
  auto side = [&](int axis, double away) {
    return corner ? 1 - 2 * ((corner - 1) >> axis & 1) : sign(away);
  };
  const Vec2 plan = pair.offset.head<2>(), front = perpendicular(pair.right_a);
  Vec2 arm = side(0, plan.dot(pair.right_a)) * pair.a.half.x() * pair.right_a +
             side(1, plan.dot(front)) * pair.a.half.y() * front;
  Vec3 line = pair.offset + Vec3(arm.x(), arm.y(), side(2, pair.offset.z()) * pair.a.half.z());
  if (pair.a.shape) {
    line.setZero();
    for (const Piece& piece : pair.a.shape->pieces) {
      const double low = pair.offset.z() + piece.bottom, high = pair.offset.z() + piece.top;
      for (const Vec2& own : piece.corners) {
        const Vec2 turned = own.x() * pair.right_a + own.y() * front, at = plan + turned;
        const Vec3 to(at.x(), at.y(), high > -low ? high : low);
        if (to.squaredNorm() > line.squaredNorm()) line = to, arm = turned;
      }
    }
  }
  const Vec3 normal = line.normalized();
  return {line.norm(), normal, normal.head<2>().dot(perpendicular(arm))};
}

}  // namespace ontonet
