// f and ∇f come from a user's vectorised function, which State::refresh() calls once for all of
// its terms. A term's nx is its callback, and its ny its row there. Beyond the objects' hard bounds
// the function is not called, but continued along its tangent. Where it is not finite, f is NaN.
#pragma once

#include "model/state.hpp"

namespace ontonet {

inline void call_customs(State& state) {
  const Problem& problem = state.problem;
  state.custom_values.resize(problem.entries.size());
  state.custom_slopes.resize(problem.entries.size());
  for (std::size_t index = 0; index < problem.callbacks->size(); ++index) {
    std::vector<const Term*> rows;
    auto collect = [&](const std::vector<Term>& terms) {
      for (const Term& term : terms) {
        if (term.kind == Kind::custom && term.nx == static_cast<double>(index))
          rows.push_back(&term);
      }
    };
    collect(problem.terms);
    std::ranges::for_each(problem.options, collect);
    if (rows.empty()) continue;

    const Callback& callback = (*problem.callbacks)[index];
    Vector inputs = callback.inputs, values, gradients;
    for (const Term* term : rows) {
      double* input = inputs.data() + static_cast<int>(term->ny) * term->second;
      for (const Entry& entry : problem.entries_of(*term)) *input++ = state.x[entry.variable];
    }
    const Vector inside = inputs.cwiseMax(callback.lowest).cwiseMin(callback.highest);
    callback.call(inside, values, gradients);
    inputs -= inside;
    for (const Term* term : rows) {
      const int row = static_cast<int>(term->ny);
      auto slopes = state.custom_slopes.segment(term->first, term->second);
      slopes = gradients.segment(row * term->second, term->second);
      double& value = state.custom_values[term->first];
      value = values[row] + slopes.dot(inputs.segment(row * term->second, term->second));
      if (!std::isfinite(value)) value = std::numeric_limits<double>::quiet_NaN(), slopes.setZero();
    }
  }
}

template <class Emit>
double custom(const Term& term, const State& state, Emit&& emit) {
  for (int entry = term.first; entry < term.first + term.second; ++entry) {
    emit(state.problem.entries[entry].variable, state.custom_slopes[entry]);
  }
  return state.custom_values[term.first];
}

}  // namespace ontonet
