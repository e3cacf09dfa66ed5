#include "model/evaluate.hpp"

#include <stdexcept>

#include "model/shapes.hpp"

namespace ontonet {

// Out of line, or a flattened caller would take in all of the geometry.
[[gnu::noinline]] Slope body_slope(const Term& term, const State& state) {
  switch (term.kind) {
    case Kind::plane:
      return plane(term, state);
    case Kind::apart:
      return separation(state.pair(term.a, term.b), term.corner_a, term.locked,
                        term.lower - term.tolerance / 2);
    case Kind::gap:
      return surface_distance(state.pair(term.a, term.b), term.locked);
    case Kind::farthest:
      return farthest_distance(state.pair(term.a, term.b), term.corner_a);
    case Kind::shapes:
      return shapes(term, state);
    default:
      return heading(term, state);
  }
}

double any_value_of(const Term& term, const State& state) {
  return evaluate(term, state, [](int, double) {});
}

double choice_violation(const Term& term, const State& state) {
  double least = kInfinity;
  for (const auto& option : state.problem.options_of(term)) {
    double worst = -kInfinity;
    for (const Term& part : option) {
      const double amount = violation(part, state);
      if ((worst = std::isnan(amount) ? kInfinity : std::max(worst, amount)) >= least) break;
    }
    least = std::min(least, worst);
  }
  return least;
}

double squared_violation(const Term& term, const State& state) {
  if (term.kind != Kind::choice) return square(std::max(violation(term, state), 0.0));
  double least = kInfinity;
  for (const auto& option : state.problem.options_of(term)) {
    least = std::min(least, squared_violation(option, state));
  }
  return least;
}

double squared_violation(std::span<const Term> terms, const State& state) {
  double sum = 0;
  for (const Term& term : terms) sum += squared_violation(term, state);
  return sum;
}

std::pair<Vector, Eigen::MatrixXd> linearise(const Problem& problem, const Vector& x) {
  if (x.size() != problem.start.size()) throw std::invalid_argument("the state has the wrong size");
  std::vector<Term> terms = problem.terms;
  for (const auto& option : problem.options)
    terms.insert(terms.end(), option.begin(), option.end());
  std::erase_if(terms, [](const Term& term) { return term.kind == Kind::choice; });
  for (int a = 0; a < problem.size(); ++a) {
    for (int b = a + 1; b < problem.size(); ++b)
      problem.for_each_pair_term(a, b, [&](const Term& term) { terms.push_back(term); });
  }
  const State state(problem, x);
  Vector values(terms.size());
  Eigen::MatrixXd slopes = Eigen::MatrixXd::Zero(values.size(), x.size());
  for (int row = 0; row < values.size(); ++row) {
    values[row] = evaluate(terms[row], state,
                           [&](int variable, double slope) { slopes(row, variable) += slope; });
  }
  return {values, slopes};
}

}  // namespace ontonet
