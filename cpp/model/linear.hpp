// difference: f = x[a, i] − x[b, j], or x[a, i] alone.
// linear:     f = Σ coefficient · x[variable].
#pragma once

#include "model/state.hpp"

namespace ontonet {

template <class Emit>
double difference(const Term& term, const State& state, Emit&& emit) {
  const int plus = state.problem.variable(term.a, term.first);
  emit(plus, 1.0);
  if (term.b == kNone) return state.x[plus];
  const int minus = state.problem.variable(term.b, term.second);
  emit(minus, -1.0);
  return state.x[plus] - state.x[minus];
}

template <class Emit>
double linear(const Term& term, const State& state, Emit&& emit) {
  double value = 0;
  for (const auto& [variable, coefficient] : state.problem.entries_of(term)) {
    emit(variable, coefficient);
    value += coefficient * state.x[variable];
  }
  return value;
}

}  // namespace ontonet
