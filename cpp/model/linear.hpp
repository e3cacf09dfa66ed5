// difference: f = nx · (x[a, i] − x[b, j]), or without b.
// linear:     f = Σ coefficient · x[variable].
// whole:      f = x[a, i], less the nearest multiple of nx.
#pragma once

#include "model/state.hpp"

namespace ontonet {

template <class Emit>
double difference(const Term& term, const State& state, Emit&& emit) {
  const int plus = state.problem.variable(term.a, term.first);
  emit(plus, term.nx);
  if (term.b == kNone) return term.nx * state.x[plus];
  const int minus = state.problem.variable(term.b, term.second);
  emit(minus, -term.nx);
  return term.nx * (state.x[plus] - state.x[minus]);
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

// With extra bits, as the parts of a long row may cancel.
inline long double precise_value(std::span<const Entry> entries, const Vector& x) {
  long double sum = 0;
  for (const auto& [variable, coefficient] : entries)
    sum += static_cast<long double>(coefficient) * x[variable];
  return sum;
}

template <class Emit>
double whole(const Term& term, const State& state, Emit&& emit) {
  const int variable = state.problem.variable_of(term);
  emit(variable, 1.0);
  return state.x[variable] - term.nx * std::rint(state.x[variable] / term.nx);
}

}  // namespace ontonet
