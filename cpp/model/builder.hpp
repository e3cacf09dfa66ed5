// Assembles a problem. Rules speak of bodies and faces; this folds what cannot change into the
// bounds, and picks the simplest kind of term that is left.
#pragma once

#include "model/problem.hpp"

namespace ontonet {

using Table = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Indices = Eigen::VectorXi;

struct Objects {
  Eigen::Ref<const Table> positions, mobility;  // N × dim
  Eigen::Ref<const Table> sizes;                // N × min(space, 3)
  Eigen::Ref<const Vector> radii, yaw;          // yaw in degrees
  Eigen::Ref<const Vector> turn_mobility;       // 0 keeps the yaw
  Eigen::Ref<const Indices> classes;            // kNone, or a number from 0
  int space;
  double spacing, state_spacing;  // the scale of points, and of coordinates beyond the position
};

class Builder {
 public:
  explicit Builder(const Objects& objects);

  // Terms that follow belong to this rule.
  void begin_rule(int rule, double softness);

  // A fixed box that groups ignore. Returns its index.
  int obstacle(const Vec3& centre, const Vec3& half, double degrees);

  // With d = n·(x_a − x_b) and r = reach_a·h_a + reach_b·h_b: lower ≤ d + r and d − r ≤ upper.
  // b may be kNone. `span` takes a coordinate axis for n, `plane` a direction in plan.
  void span(int a, int b, int axis, double lower, double upper, int reach_a, int reach_b,
            bool in_frame);
  void plane(int a, int b, double nx, double ny, double lower, double upper, int reach_a,
             int reach_b, bool in_frame);

  void difference(int a, int axis_a, int b, int axis_b, double lower, double upper);
  void radial(int a, int b, int first, int count, double lower, double upper);
  void gap(int a, int b, double lower, double upper);
  void apart(int a, int b, double gap);
  void in_ball(int a, int b);
  void heading(int a, int b, double degrees, double leeway);
  void bearing(int a, int b, double leeway);
  // Rows of a compressed sparse matrix over the N·dim coordinates.
  void linear(const Indices& starts, const Indices& columns, const Vector& values,
              const Vector& lower, const Vector& upper);
  // `objects` holds the callback's rows of objects, one row after another.
  void custom(const Indices& objects, Callback callback, const Vector& lower, const Vector& upper);

  // `allowed` holds pairs of objects; a negative one, ~c, stands for class c.
  void spacing(const Indices& members, const Indices& allowed, double gap);
  void exempt(int a, int b);

  // Opens `count` choices side by side. Within an option, the k-th call adds to choice k % count.
  void begin_choices(int count);
  void begin_option();
  void end_choices();

  Problem finish();

 private:
  struct OpenChoices {
    std::vector<std::vector<std::vector<Term>>> options;  // by choice, then option
    int calls = 0;
  };

  Term begin_term(Kind kind, int a, int b, double lower, double upper);
  void add(const Term& term);
  void add_corners(Term term);
  void add_straight(Term term, const Vec2& normal);
  int coordinate(int axis) const;
  int label(int klass) const { return kFirstLabel + klass; }

  static constexpr int kFirstLabel = 1 << 30;  // above every id
  Problem problem_;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::vector<OpenChoices> open_;
  std::vector<std::pair<Vec3, int>> obstacles_;
  std::vector<std::uint64_t> exempt_;
  double state_spacing_;
  int rule_ = kNone;
  double softness_ = 0;
};

}  // namespace ontonet
