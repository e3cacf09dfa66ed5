// The one place that turns a term into numbers, for every solver and for the final check.
#pragma once

#include "geometry/distance.hpp"
#include "model/custom.hpp"
#include "model/heading.hpp"
#include "model/linear.hpp"
#include "model/plane.hpp"
#include "model/radial.hpp"

namespace ontonet {

// For the terms that depend on two bodies' offset and yaws.
Slope body_slope(const Term& term, const State& state);

// Returns f, and calls emit(variable, ∂f/∂variable): for a given term, always on the same variables
// in the same order. Not for choices.
template <class Emit>
[[gnu::always_inline]] inline double evaluate(const Term& term, const State& state, Emit&& emit) {
  if (term.kind == Kind::difference) return difference(term, state, emit);
  if (term.kind == Kind::radial) {
    if (term.b != kNone && term.second == 3) return radial<3>(term, state, emit);
    if (term.b != kNone && term.second == 2) return radial<2>(term, state, emit);
    return radial<0>(term, state, emit);
  }
  if (term.kind == Kind::linear) return linear(term, state, emit);
  if (term.kind == Kind::custom) return custom(term, state, emit);
  if (term.kind == Kind::whole) return whole(term, state, emit);
  if (term.kind == Kind::never) return 0;

  const Problem& problem = state.problem;
  const Slope slope = body_slope(term, state);
  auto emit_body = [&](int object, double sense, double rate) {
    for (int k = 0; k < std::min(problem.space, 3); ++k) {
      emit(problem.variable(object, k), sense * slope.normal[k]);
    }
    if (problem.turns(object)) {
      emit(problem.variable(object, problem.dim), rate / problem.bodies[object].arm);
    }
  };
  emit_body(term.a, 1, slope.turn_a);
  if (term.b != kNone) emit_body(term.b, -1, slope.turn_b);
  return slope.value;
}

// Rows are worth inlining, and the other kinds are not.
double any_value_of(const Term& term, const State& state);
[[gnu::always_inline]] inline double value_of(const Term& term, const State& state) {
  if (term.kind == Kind::difference) return difference(term, state, [](int, double) {});
  if (term.kind == Kind::linear) return linear(term, state, [](int, double) {});
  return any_value_of(term, state);
}

double choice_violation(const Term& term, const State& state);

// How far a term is from holding; negative where it has room to spare.
inline double violation(const Term& term, const State& state) {
  return term.kind == Kind::choice ? choice_violation(term, state)
                                   : term.excess(value_of(term, state));
}

// The sum of squared violations; for a choice, that of its best option.
double squared_violation(const Term& term, const State& state);
double squared_violation(std::span<const Term> terms, const State& state);

// For gradient checks on small problems: f and ∇f of every term, in choices and groups too.
std::pair<Vector, Eigen::MatrixXd> linearise(const Problem& problem, const Vector& x);

}  // namespace ontonet
