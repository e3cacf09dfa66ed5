// A body is a box, a ball, a point or a true shape. Bodies turn about z.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>

#include "geometry/shape.hpp"

namespace ontonet {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kPi = std::numbers::pi;

inline double square(double value) { return value * value; }
inline double sign(double value) { return value < 0 ? -1 : 1; }
inline double wrap(double radians) { return std::remainder(radians, 2 * kPi); }
inline Vec2 perpendicular(const Vec2& v) { return {-v.y(), v.x()}; }

// The unit vector at an angle. Quarter turns are exact, which keeps their rules on one coordinate.
inline Vec2 direction(double radians) {
  const Vec2 v(std::cos(radians), std::sin(radians));
  return v.cwiseAbs().minCoeff() < 1e-14 ? Vec2(v.array().round()) : v;
}

struct Body {
  Vec2 right{1, 0};  // its own +x at the start; its front is perpendicular(right)
  Vec3 half = Vec3::Zero();
  const Shape* shape = nullptr;  // if it has one, its box only bounds it
  double radius = 0;
  double yaw = 0;   // radians, at the start
  double size = 1;  // its smallest extent; for a point, the typical spacing
  double arm = 1;   // a turn by θ is stored as the length arm·θ
  int id = 0;       // index in the scene
  int label = -1;   // shared by the objects of a class
  bool box = false;
  bool turns = false;
  bool fixed = false;      // neither moves nor turns
  bool obstacle = false;   // a wall or a zone: part of a rule, not of the scene
  unsigned char open = 0;  // an obstacle has no end towards +k if bit 2k is set, or −k for 2k + 1

  bool has_extent() const { return !obstacle && (box || radius > 0); }
  // Whether it goes on for ever in that direction, so that nothing can lie beyond it.
  bool is_endless(const Vec3& towards) const {
    for (int k = 0; k < 3 && open; ++k) {
      if (towards[k] != 0 && open >> (2 * k + (towards[k] < 0)) & 1) return true;
    }
    return false;
  }
  bool upright() const { return !box || (!shape && !turns && right.x() * right.y() == 0); }
};

// How far a box reaches from its centre along a unit normal n, and the rate of that as it turns:
//   h = hx |n·right| + hy |n·front|.
// h has a kink where a face lies flat. `corner` = ±1 follows one of that face's two corners, which
// is smooth; h is the larger of the two.
struct Reach {
  double length, rate;
};

inline Reach reach(const Vec3& half, const Vec2& right, const Vec2& normal, int corner = 0) {
  const double c = normal.dot(right), s = normal.dot(perpendicular(right));
  double sign_c = sign(c), sign_s = sign(s);
  if (sign_c * sign_s * corner < 0) (std::abs(c) < std::abs(s) ? sign_c : sign_s) *= -1;
  return {half.x() * sign_c * c + half.y() * sign_s * s,
          half.x() * sign_c * s - half.y() * sign_s * c};
}

// The same for a box or a shape. A shape reaches differently far along n and −n.
inline Reach reach(const Body& body, const Vec2& right, const Vec2& normal, int corner = 0) {
  if (!body.shape) return reach(body.half, right, normal, corner);
  const Vec2 own(normal.dot(right), normal.dot(perpendicular(right)));
  const Vec2& furthest = body.shape->support(own, corner);
  return {own.dot(furthest), own.dot(perpendicular(furthest))};
}

// How far a body reaches upwards (sense 1) or downwards (−1), apart from its radius.
inline double reach_in_height(const Body& body, double sense) {
  if (!body.shape) return body.half.z();
  return sense > 0 ? body.shape->root().top : -body.shape->root().bottom;
}

// A body's whole extent along a unit normal; infinite if it has none that way.
inline double extent_along(const Body& body, const Vec2& right, const Vec3& normal) {
  if (body.shape && !body.obstacle) return body.size;
  const double half = reach(body.half, right, normal.head<2>()).length +
                      std::abs(normal.z()) * body.half.z() + body.radius;
  return half > 0 && !body.obstacle ? 2 * half : kInfinity;
}

// Half the extents of the smallest upright box around a body.
inline Vec3 upright_half(const Body& body, const Vec2& right) {
  const Vec2 r = right.cwiseAbs();
  return Vec3(r.x() * body.half.x() + r.y() * body.half.y(),
              r.y() * body.half.x() + r.x() * body.half.y(), body.half.z())
             .array() +
         body.radius;
}

// Two bodies as they stand now.
struct Pair {
  const Body &a, &b;
  Vec2 right_a, right_b;
  Vec3 offset;  // centre of a minus centre of b, padded with zeros
  int space;
};

// A length that depends on a pair, with its derivatives by a's position and by each yaw.
struct Slope {
  double value = -kInfinity;
  Vec3 normal = Vec3::Zero();
  double turn_a = 0, turn_b = 0;
};

// Bodies are prisms, so with the gaps p in plan and z in height theirs is √(p² + z²), or max(p, z).
inline Slope with_height(const Slope& plan, const Slope& height) {
  if (height.value <= 0 || plan.value <= 0)
    return height.value > plan.value ? Slope{height.value, height.normal} : plan;
  const double length = std::hypot(plan.value, height.value), share = plan.value / length;
  return {length, share * plan.normal + height.value / length * height.normal, share * plan.turn_a,
          share * plan.turn_b};
}

}  // namespace ontonet
