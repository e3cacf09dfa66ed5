#include "model/tolerance.hpp"

#include "model/shapes.hpp"

namespace ontonet {
namespace {

// Each side of a pair of boxes is judged by the lengths along its own normal.
bool has_clear_side(const Term& term, const State& state, const Context& context, double share) {
  const Pair pair = state.pair(term.a, term.b);
  const Vec3 rounding = kRounding * (state.centre(term.a).cwiseAbs() +
                                     state.centre(term.b).cwiseAbs() + pair.a.half + pair.b.half);
  bool clear = false;
  for_each_axis(pair, term.corner_a, [&](const SeparatingAxis& axis) {
    const double extent = std::min(extent_along(pair.a, pair.right_a, axis.normal),
                                   extent_along(pair.b, pair.right_b, axis.normal));
    const double own = context.tolerance > 0 ? context.tolerance : tolerance_for(extent);
    clear |= term.lower - clearance(pair, axis).value <=
             share * std::max(own, rounding.dot(axis.normal.cwiseAbs()));
  });
  return clear;
}

// More than any side of a pair may miss by, and quick to find.
double most_allowed(const Term& term, const State& state, const Context& context) {
  const Problem& problem = state.problem;
  double lengths = 0, places = std::abs(term.lower);
  for (int object : {term.a, term.b}) {
    lengths += 2 * problem.bodies[object].half.sum();
    for (int k = problem.variable(object, 0); k < problem.variable(object + 1, 0); ++k) {
      places += std::abs(state.x[k]) + std::abs(problem.start[k]);
      if (problem.earlier_moves.size()) places += problem.earlier_moves[k];
    }
  }
  return context.tolerance + kShareOfLength * lengths + kShareOfMove * places;
}

}  // namespace

bool is_tolerable(const Term& term, double amount, const State& state, const Context& context,
                  double share) {
  if (term.kind == Kind::choice) {
    return std::ranges::any_of(state.problem.options_of(term), [&](const auto& option) {
      return std::ranges::all_of(
          option, [&](const Term& part) { return holds(part, state, context, share); });
    });
  }
  if (term.kind == Kind::never) return false;
  if (amount <= share * term.allowed(context)) return true;
  if (term.kind == Kind::apart) {
    if (amount > most_allowed(term, state, context)) return false;
    if (has_clear_side(term, state, context, share)) return true;
  }
  if (term.kind == Kind::shapes && term.lower > -kInfinity && is_clear(term, state, context, share))
    return true;
  return amount <= share * allowance(term, state, context);
}

}  // namespace ontonet
