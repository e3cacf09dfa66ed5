// A straight line in the plane, with two ends.
#pragma once

#include <Eigen/Geometry>
#include <algorithm>

#include "geometry/body.hpp"

namespace ontonet {

using Box2 = Eigen::AlignedBox2d;

inline double cross(const Vec2& u, const Vec2& v) { return u.x() * v.y() - u.y() * v.x(); }

struct Segment {
  Vec2 from, to;

  Vec2 at(double share) const { return from + share * (to - from); }
  Vec2 nearest(const Vec2& point) const {
    const Vec2 along = to - from;
    const double length = along.squaredNorm();
    return length > 0 ? at(std::clamp(along.dot(point - from) / length, 0.0, 1.0)) : from;
  }
  bool straddles(const Segment& other) const {
    return (cross(to - from, other.from - from) > 0) != (cross(to - from, other.to - from) > 0);
  }
  bool crosses(const Segment& other) const { return straddles(other) && other.straddles(*this); }
  Box2 box() const { return {from.cwiseMin(to), from.cwiseMax(to)}; }
  bool meets(const Box2& other) const {
    const Vec2 normal = perpendicular(to - from);
    return box().intersects(other) &&
           2 * std::abs(normal.dot(other.center() - from)) < normal.cwiseAbs().dot(other.sizes());
  }
  // Where the other crosses it, as a share of its length.
  double share_at(const Segment& other) const {
    const Vec2 along = other.to - other.from;
    return cross(other.from - from, along) / cross(to - from, along);
  }
};

}  // namespace ontonet
