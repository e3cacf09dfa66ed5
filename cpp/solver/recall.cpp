#include "solver/recall.hpp"

#include <stdexcept>

namespace ontonet {

WarmStart recall(const Problem& problem, const Problem& before, const Vector& x, const std::vector<Load>& loads, std::span<const int> earlier) {
  if ((before.dim != problem.dim && !earlier.empty() && before.size() > 0) || x.size() != before.start.size() || std::ssize(earlier) > problem.size()) throw std::invalid_argument("the earlier result does not fit");
  WarmStart warm{problem.start, problem.start, {}};
  std::vector<int> now(before.size(), kNone);
  for (int object = 0; object < std::ssize(earlier); ++object) {
    if (earlier[object] == kNone) continue;
    now.at(earlier[object]) = object;
    for (int k = 0; k < problem.dim; ++k) {
      const int variable = problem.variable(object, k), old = before.variable(earlier[object], k);
      warm.earlier[variable] = x[old];
      if (problem.mobility[variable] == 0) continue;
      const bool same = problem.start[variable] == before.start[old];
      warm.guess[variable] = same ? x[old] : problem.start[variable] + (x[old] - before.start[old]);
    }
    if (problem.turns(object) && before.turns(earlier[object])) {
      const int variable = problem.variable(object, problem.dim);
      const Body &body = problem.bodies[object], &old = before.bodies[earlier[object]];
      const double yaw = old.yaw + x[before.variable(earlier[object], before.dim)] / old.arm;
      warm.guess[variable] = warm.earlier[variable] = body.arm * wrap(yaw - body.yaw);
    }
  }

  // A load finds its term where it was, or else among the terms of its first object.
  auto matches = [](const Term& a, const Term& b) {
    const bool ranged = a.kind == Kind::linear || a.kind == Kind::custom;
    return a.kind == b.kind && a.a == b.a && a.b == b.b && a.rule == b.rule && a.second == b.second && (ranged || a.first == b.first) &&
           a.nx == b.nx && a.ny == b.ny && a.corner_a == b.corner_a && a.corner_b == b.corner_b;
  };
  std::vector<int> first, next;
  std::vector<bool> taken(problem.terms.size());
  auto find = [&](const Load& load) {
    auto fits = [&](int index) {
      const Term& term = problem.terms[index];
      return !taken[index] && matches(term, load.term) && std::isfinite(load.amount > 0 ? term.lower : term.upper) && !problem.is_constant(term);
    };
    if (load.index < std::ssize(problem.terms) && fits(load.index)) return load.index;
    if (first.empty()) {
      first.assign(problem.size(), kNone);
      for (int index = 0; index < std::ssize(problem.terms); ++index) next.push_back(std::exchange(first[problem.terms[index].a], index));
    }
    int index = first[load.term.a];
    while (index != kNone && !fits(index)) index = next[index];
    return index;
  };
  warm.loads.reserve(loads.size());
  for (Load load : loads) {
    const bool alone = load.term.b == kNone;
    load.term.a = now[load.term.a], load.term.b = alone ? kNone : now[load.term.b];
    if (load.term.a == kNone || (!alone && load.term.b == kNone)) continue;
    if (load.index != kNone) {
      if ((load.index = find(load)) == kNone) continue;
      taken[load.index] = true;
    }
    warm.loads.push_back(load);
  }
  return warm;
}

}  // namespace ontonet
