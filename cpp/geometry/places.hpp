// The nearest free point to the origin of a plane. It is the origin itself, or the point of some
// obstacle's border that is nearest, or a point where two borders cross. This lists those, nearest
// first. The caller tests each, and adds the border of whatever blocks it; so only the obstacles
// that matter are ever traced.
#pragma once

#include <optional>
#include <vector>

#include "geometry/body.hpp"

namespace ontonet {

class Places {
 public:
  static constexpr int kNoBorder = -1;

  struct Place {
    Vec2 at;
    double distance;
    int tags[2];  // of the borders that it lies on

    bool operator<(const Place& other) const { return distance > other.distance; }
  };

  // Starts again. Places keep within `limit`, and to 0 on each axis whose bit is `locked`.
  void reset(double limit, unsigned locked);
  std::optional<Place> next();

  void add_segment(const Vec2& from, const Vec2& to);
  void add_line(const Vec2& normal, double offset);  // normal·p = offset
  void add_circle(const Vec2& centre, double radius);

  int tag = kNoBorder;  // of the borders that are added next
  double limit = 0;
  std::size_t work = 0;  // pairs of borders that were compared

 private:
  // A circle, or else the points foot + t·along with t from `first` to `last`.
  struct Border {
    Vec2 foot, along;
    double first, last, radius;
    Vec2 lower = {}, upper = {};  // a box round it
    double furthest = 0;
    int tag = kNoBorder;
  };

  void add(Border border, const Vec2& nearest);
  void cross(const Border& one, const Border& other);
  void offer(Vec2 at, int one, int other);

  std::vector<Border> borders_;
  std::vector<Place> heap_;
  double reached_ = 0;  // no nearer place is free
  unsigned locked_ = 0;
};

}  // namespace ontonet
