// A convex piece of a body or of a wall, seen from above, and the distances to it.
#pragma once

#include <span>

#include "geometry/segment.hpp"

namespace ontonet::walkways {

// From a footprint's surface along the unit `normal`; negative where they overlap.
struct Gap {
  double length;
  Vec2 normal, foot;
};

// The points within `radius` of a polygon, a line or a point.
struct Footprint {
  std::span<const Vec2> corners;  // anticlockwise
  double radius;
  int owner;
  bool blocks;
  Box2 box = {};  // round it

  int count() const { return static_cast<int>(corners.size()); }
  Segment side(int k) const { return {corners[k], corners[k + 1 < count() ? k + 1 : 0]}; }
  Vec2 normal(int k) const { return -perpendicular(side(k).to - side(k).from).normalized(); }
  const Vec2& support(const Vec2& towards) const {
    return *std::ranges::max_element(corners, {}, [&](const Vec2& c) { return c.dot(towards); });
  }

  Gap gap_to(const Vec2& point) const {
    double least = kInfinity;
    int nearest = 0;
    bool inside = count() > 2;
    for (int k = 0; k < count(); ++k) {
      const Segment s = side(k);
      inside &= cross(s.to - s.from, point - s.from) >= 0;
      const double distance = (point - s.nearest(point)).squaredNorm();
      if (distance < least) least = distance, nearest = k;
    }
    const Vec2 foot = side(nearest).nearest(point);
    const double length = std::sqrt(least);
    if (!inside && length > 0) return {length - radius, (point - foot) / length, foot};
    return {-length - radius, count() > 1 ? normal(nearest) : Vec2::UnitX(), foot};
  }

  // Whether a segment whose ends are at least that far away comes nearer than `length`.
  bool comes_within(const Segment& way, double length) const {
    const double reach = std::max(length + radius, 0.0);
    for (int k = 0; k < count(); ++k) {
      if ((way.nearest(corners[k]) - corners[k]).squaredNorm() < square(reach)) return true;
      if (reach > 0 && way.crosses(side(k))) return true;
    }
    return false;
  }

  // To another. Nearer than `touching`, only a face gives a reliable direction.
  Gap gap_to(const Footprint& other, double touching) const {
    Gap face{-kInfinity, Vec2::UnitX(), corners[0]}, corner{kInfinity, Vec2::UnitX(), corners[0]};
    auto look = [&](const Footprint& one, const Footprint& two, double sense) {
      for (int k = 0; k < one.count() && one.count() > 1; ++k) {
        const Vec2 n = one.normal(k);
        const double length = n.dot(two.support(-n) - one.corners[k]);
        if (length > face.length) face.length = length, face.normal = sense * n;
      }
      for (const Vec2& point : two.corners) {
        const Gap gap = one.gap_to(point);
        if (gap.length + one.radius < corner.length)
          corner = {gap.length + one.radius, sense * gap.normal, sense > 0 ? gap.foot : point};
      }
    };
    look(*this, other, 1), look(other, *this, -1);
    const bool flat = count() < 3 && other.count() < 3 && !side(0).crosses(other.side(0));
    Gap gap = face.length > touching || flat ? corner : face;
    gap.length -= radius + other.radius, gap.foot += radius * gap.normal;
    return gap;
  }
};

}  // namespace ontonet::walkways
