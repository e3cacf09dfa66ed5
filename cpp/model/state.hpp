// A point x of a problem, with what terms need that is costly to derive from it.
#pragma once

#include "geometry/neighbours.hpp"
#include "model/problem.hpp"

namespace ontonet {

class State {
 public:
  State(const Problem& of, Vector at) : problem(of), x(std::move(at)) { refresh(); }

  const Problem& problem;
  Vector x;
  Vector custom_values, custom_slopes;  // both by entry; a term's value is at its first

  // Call after changing a turn, or any variable of a custom term.
  void refresh();
  void refresh_turn(int object) { right_[object] = direction(yaw(object)); }

  double turn(int object) const {
    return problem.turns(object)
               ? x[problem.variable(object, problem.dim)] / problem.bodies[object].arm
               : 0;
  }
  double yaw(int object) const { return problem.bodies[object].yaw + turn(object); }
  void set_yaw(int object, double radians) {
    const Body& body = problem.bodies[object];
    x[problem.variable(object, problem.dim)] = body.arm * wrap(radians - body.yaw);
    refresh_turn(object);
  }
  const Vec2& right(int object) const {
    return right_.empty() ? problem.bodies[object].right : right_[object];
  }
  Vec3 centre(int object) const {
    const double* at = x.data() + problem.variable(object, 0);
    return {at[0], problem.space > 1 ? at[1] : 0, problem.space > 2 ? at[2] : 0};
  }
  Pair pair(int a, int b) const {
    return {problem.bodies[a], problem.bodies[b],     right(a),
            right(b),          centre(a) - centre(b), problem.space};
  }

  // A body's upright box if it stood at `at`, grown by half the widest gap and by `margin`.
  Bounds box_at(int object, const Vec3& at, double margin) const {
    const Vec3 half = upright_half(problem.bodies[object], right(object)).array() +
                      (problem.widest_gap / 2 + margin);
    return {at - half, at + half};
  }
  // Each body's where it stands, with `margin` times its size.
  std::vector<Bounds> bounds(double margin, const Context& context) const;

 private:
  std::vector<Vec2> right_;  // empty if nothing turns
};

}  // namespace ontonet
