#include "proof/legality.hpp"

#include "runtime/parallel.hpp"

namespace ontonet {

namespace {

// `find(overlaps)` returns the pairs for which overlaps(a, b) holds.
template <class Find>
Audit audit_with(const State& state, Scope scope, const Context& context, Find&& find) {
  const Problem& problem = state.problem;
  Audit result;
  std::atomic<double> worst = 0;  // of the hard terms that hold
  // Soft terms are all listed at first, as even the least violation adds to the penalty.
  auto measure = [&](const Term& term, double& most) {
    const double amount = violation(term, state);
    if (amount <= 0 || (scope == Scope::movable && problem.is_constant(term))) return 0.0;
    if (std::isnan(amount)) return kInfinity;
    if (term.soft()) return amount;
    const bool small = amount <= term.allowed(context) && term.kind < Kind::never;
    if (!small && !is_tolerable(term, amount, state, context, 1)) return amount;
    most = std::max(most, amount);
    return 0.0;
  };
  auto note_worst = [&](double most) {
    for (double seen = worst; most > seen && !worst.compare_exchange_weak(seen, most);) {
    }
  };

  result.violations = parallel_collect<Violation>(
      context, static_cast<int>(problem.terms.size()), 32768, [&](int begin, int end, auto& found) {
        double most = 0;
        for (int index = begin; index < end; ++index) {
          const Term& term = problem.terms[index];
          if (const double amount = measure(term, most); amount != 0) {
            found.push_back({term, amount, index});
          }
        }
        note_worst(most);
      });

  if (problem.has_groups()) {
    auto overlaps = [&](int a, int b) {
      double most = 0;
      bool any = false;
      problem.for_each_pair_term(a, b, [&](const Term& term) { any |= measure(term, most) != 0; });
      note_worst(most);
      return any;
    };
    const Neighbours near = find(overlaps);
    result.complete = near.complete;
    result.violations.reserve(result.violations.size() + near.pairs.size());
    for (auto [a, b] : near.pairs) {
      problem.for_each_pair_term(a, b, [&](const Term& term) {
        double most = 0;
        if (const double amount = measure(term, most); amount != 0) {
          result.violations.push_back({term, amount, kNone});
        }
      });
    }
  }

  result.worst = worst;
  result.feasible = result.complete;
  std::erase_if(result.violations, [&](const Violation& found) {
    const auto& [term, amount, index] = found;
    const bool fixed = scope == Scope::everything && problem.is_constant(term);
    Breaches& kind = fixed ? result.fixed : result;
    if (term.soft()) {
      kind.penalty += std::isinf(amount) ? amount : squared_violation(term, state) / term.softness;
      if (is_tolerable(term, amount, state, context, 1)) return true;
    } else {
      kind.feasible = false, kind.worst = std::max(kind.worst, amount);
    }
    if (fixed) kind.violations.push_back(found);
    return fixed;
  });
  return result;
}

}  // namespace

Audit audit(const State& state, Scope scope, const Context& context, int pairs_per_box) {
  return audit_with(state, scope, context, [&](auto& overlaps) {
    return find_neighbours(state.bounds(0, context), overlaps, context, pairs_per_box);
  });
}

Audit audit(const State& state, NearPairs& near, const Context& context) {
  const Problem& problem = state.problem;
  const std::vector<Bounds> boxes = state.bounds(0, context);
  // The list leaves out pairs that cannot move.
  const bool usable = std::ranges::count(problem.bodies, true, &Body::fixed) < 2;
  if (usable)
    near.update(
        boxes, [&](int a, int b) { return problem.is_kept_apart(a, b); },
        [](int, int) { return false; }, context);
  if (!usable || near.overflowed()) return audit(state, Scope::everything, context);
  return audit_with(state, Scope::everything, context, [&](auto& overlaps) {
    return Neighbours{parallel_collect<std::pair<int, int>>(
        context, static_cast<int>(near.pairs().size()), 32768,
        [&](int begin, int end, auto& found) {
          for (auto [a, b] : std::span(near.pairs()).subspan(begin, end - begin)) {
            if (boxes[a].meets(boxes[b]) && overlaps(a, b)) found.emplace_back(a, b);
          }
        })};
  });
}

double total_cost(const Problem& problem, const Vector& x, const Context& context) {
  return problem.cost_of_moves(x) + audit(State(problem, x), Scope::movable, context).penalty;
}

}  // namespace ontonet
