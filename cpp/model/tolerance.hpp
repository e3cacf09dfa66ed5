// Whether a term holds. That rests on the term alone: its violation may be a millionth of its own
// length (see Problem::tolerance_of), and never less than its rounding. A term with no length of
// its own may miss by a billionth of its variables' moves.
#pragma once

#include "model/evaluate.hpp"

namespace ontonet {

inline constexpr double kShareOfMove = 1e-9;

// The share of its variables' moves by which a term may miss.
inline double share_of_move(const Term& term, const Context& context) {
  if (term.allowed(context) > 0) return kRounding;
  return term.kind == Kind::custom ? kShareOfLength : kShareOfMove;
}

// The violation that counts as none. Not for choices.
[[gnu::flatten]] inline double allowance(const Term& term, const State& state,
                                         const Context& context) {
  if (term.kind == Kind::never) return 0;
  const Problem& problem = state.problem;
  double size = 0, move = 0;
  const double value = evaluate(term, state, [&](int variable, double slope) {
    size += std::abs(slope * state.x[variable]);
    move += std::abs(slope) *
            (problem.move_of(variable, state.x[variable]) + problem.earlier_move(variable));
  });
  // The error of a sum grows with the root of its length.
  if (term.kind == Kind::linear) size *= 1 + std::sqrt(term.second) / 8;
  if (!term.straight()) size += std::abs(value);
  return std::max(term.allowed(context), kRounding * size + share_of_move(term, context) * move);
}

// Whether a term that is violated by `amount` is within `share` of its allowance.
bool is_tolerable(const Term& term, double amount, const State& state, const Context& context,
                  double share);

// Methods ask for a `share` below 1, so that their answers survive rounding.
inline bool holds(const Term& term, const State& state, const Context& context, double share = 1) {
  const double amount = violation(term, state);
  return amount <= 0 || is_tolerable(term, amount, state, context, share);
}

}  // namespace ontonet
