#include "solver/snap.hpp"

#include "model/tolerance.hpp"
#include "runtime/groups.hpp"
#include "solver/options.hpp"

namespace ontonet {

namespace {

// Sweeps of projections that change each variable in proportion to its square, so a 0 stays 0.
void snap_rows(State& state, const Context& by_default) {
  const Problem& problem = state.problem;
  Vector& x = state.x;
  x = (x.array().abs() < kRounding * (x - problem.start).array().abs()).select(0, x);
  bool changed = true;
  for (int sweep = 0; sweep < options::plan::kSnapSweeps && std::exchange(changed, false);
       ++sweep) {
    for (const Term& term : problem.terms) {
      if (term.kind != Kind::linear || term.tolerance > 0 || term.soft()) continue;
      double size = 0, freedom = 0;
      const double value = evaluate(term, state, [&](int variable, double slope) {
        size += std::abs(slope * x[variable]);
        freedom += square(slope * x[variable]) * (problem.mobility[variable] > 0);
      });
      const double excess = term.excess(value);
      if (excess <= kRounding * size / 2 || !(excess * size < kShareOfLength * freedom) ||
          excess > allowance(term, state, by_default))
        continue;
      const double step = (term.bound(term.lower - value) - value) / freedom;
      for (const auto& [variable, slope] : problem.entries_of(term))
        x[variable] += step * slope * square(x[variable]) * (problem.mobility[variable] > 0);
      changed = true;
    }
  }
}

void snap_differences(State& state, const Context& by_default) {
  const Problem& problem = state.problem;
  auto is_due = [](const Term& term) {
    return term.kind == Kind::difference && term.tolerance == 0 && !term.soft();
  };
  // Lowers the side that is too high, if it can move; so repeats come to an end. Returns its
  // object.
  auto mend = [&](const Term& term) {
    const double value = difference(term, state, [](int, double) {}), excess = term.excess(value);
    if (excess <= 0 || excess > allowance(term, state, by_default)) return kNone;
    const double gap = term.bound(term.lower - value) / term.nx;
    const int a = problem.variable(term.a, term.first), b = problem.variable(term.b, term.second);
    const bool can_move_b = term.b != kNone && problem.mobility[b] > 0;
    auto set = [&](int object, int variable, double to) {
      return problem.mobility[variable] > 0 && std::exchange(state.x[variable], to) != to ? object
                                                                                          : kNone;
    };
    if (can_move_b && (value < term.lower || problem.mobility[a] == 0))
      return set(term.b, b, state.x[a] - gap);
    return set(term.a, a, term.b == kNone ? gap : state.x[b] + gap);
  };
  for (const Term& term : problem.terms) {
    if (term.kind == Kind::whole && !problem.is_constant(term) && holds(term, state, by_default))
      state.x[problem.variable_of(term)] -= value_of(term, state);
  }
  std::vector<int> moved;
  for (bool alone : {true, false}) {
    for (const Term& term : problem.terms) {
      if (is_due(term) && (term.b == kNone) == alone && mend(term) != kNone && !alone)
        moved.push_back(term.a), moved.push_back(term.b);
    }
  }
  if (!moved.empty()) {
    const Groups<const Term*> terms_of(problem.size(), [&](auto&& add) {
      for (const Term& term : problem.terms) {
        if (!is_due(term) || term.b == kNone) continue;
        add(term.a, &term);
        if (term.b != term.a) add(term.b, &term);
      }
    });
    auto left = options::plan::kSnapsPerTerm * std::ssize(problem.terms);
    std::vector<char> waiting(problem.size());
    std::erase_if(moved, [&](int object) { return std::exchange(waiting[object], true); });
    for (std::size_t next = 0; next < moved.size() && left > 0; ++next) {
      waiting[moved[next]] = false;
      for (const Term* term : terms_of[moved[next]]) {
        const int object = (--left, mend(*term));
        if (object != kNone && !std::exchange(waiting[object], true)) moved.push_back(object);
      }
    }
  }
}

}  // namespace

void snap(const Problem& problem, Vector& x, const Context& context) {
  State state(problem, std::move(x));
  const Context by_default{context.control};
  snap_differences(state, by_default);
  if (problem.traits.rows) snap_rows(state, by_default);
  x = std::move(state.x);
}

}  // namespace ontonet
