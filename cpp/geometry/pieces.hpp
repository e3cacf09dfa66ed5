// Two bodies of any shape, piece by piece. A box, a ball and a point are one piece each.
#pragma once

#include <array>
#include <span>
#include <utility>

#include "geometry/places.hpp"

namespace ontonet {

struct PiecePair {
  int a = 0, b = 0;
  bool operator==(const PiecePair&) const = default;
};

// Two shapes may take any amount of work, so it is counted: this is the thread's total so far, in
// units of about one evaluation of a plain term.
std::int64_t work_on_pieces();

// The moves of a at which a piece of it meets a piece of b: their Minkowski difference.
class Meeting {
 public:
  // Between the two, once a has moved; minus the depth where they overlap.
  Slope distance(const Vec3& move = Vec3::Zero()) const;
  bool is_nearer(double than, const Vec3& move) const;
  // Adds the border of the moves in plan that leave less than `gap`, after a has risen by `rise`.
  // Moves are counted from `origin`. If `mitred`, gaps are measured along face normals.
  void trace(double gap, bool mitred, const Vec2& origin, double rise, Places& places) const;
  // Makes it the moves of b. Its distances then have no use.
  void mirror() {
    for (int k = 0; k < count_; ++k) corners_[k] *= -1;
    bottom_ = -std::exchange(top_, -bottom_);
  }
  // The two rises at which they are just `gap` apart in height.
  std::array<double, 2> levels(double gap) const {
    return {bottom_ - gap - radius_, top_ + gap + radius_};
  }

 private:
  friend class Pieces;
  Slope plan_distance(const Vec2& move) const;
  double clearance_in_height(double rise) const { return std::max(bottom_ - rise, rise - top_); }

  std::array<Vec2, 2 * kMostCorners> corners_, arms_;  // and a's share of each, from its centre
  int count_ = 0;
  Vec2 offset_, lower_, upper_;
  double bottom_, top_, radius_;
};

class Pieces {
 public:
  struct Nearest {
    Slope slope;
    std::optional<PiecePair> pieces;
  };

  // With `outside`, b's pieces are those of the space that its shape leaves free.
  Pieces(const Pair& pair, bool outside = false);

  Meeting meeting(PiecePair pieces) const;

  // The pieces that are nearest, or deepest, after a move of a. It has none, and the distance
  // `within`, if all are further than that. It settles for any that are nearer than `enough`.
  Nearest nearest(double within, double enough = -kInfinity, const Vec3& move = Vec3::Zero()) const;
  std::vector<PiecePair> all_within(double within) const;

  // The distance, if that is at least gap − slack; and otherwise the gap, less the shortest move of
  // a that gives it. Unlike the depth of any two pieces, that always points the way out. Bit k of
  // `locked` rules out moves along axis k.
  Slope clearance(double gap, double slack, unsigned locked) const;

 private:
  using Node = Shape::Node;
  struct Prism {
    std::array<Vec2, kMostCorners> corners;
    int count;
    double bottom, top;
  };
  struct Side {
    const Shape* shape;
    Node only;  // if it has no shape
    Vec2 right;
    bool flat;

    const Node& node(int index) const { return shape ? shape->nodes[index] : only; }
    Prism prism(int piece, double sense) const;
  };

  Side side_of(const Body& body, const Shape* shape, const Vec2& right) const;
  template <class Visit>
  void descend(int node_a, int node_b, const Vec3& move, const double& within, Visit& visit) const;
  double least_distance(const Node& a, const Node& b, const Vec3& move) const;
  Slope way_out(const Places::Place& place, double rise, std::span<const Meeting> traced) const;

  Pair pair_;
  Side a_, b_;
};

}  // namespace ontonet
