#include "solver/recall.hpp"

#include <stdexcept>

#include "constraints/order.hpp"

namespace ontonet {

WarmStart recall(const Problem& problem, const Problem& before, const Vector& answer, const std::vector<Load>& loads, std::span<const int> earlier) {
  if ((before.dim != problem.dim && !earlier.empty() && before.size() > 0) || answer.size() != before.start.size() || std::ssize(earlier) > problem.size()) throw std::invalid_argument("the earlier result does not fit");
  WarmStart warm{problem.start, problem.start, {}};
  std::vector<int> now(before.size(), kNone);
  std::vector<int> place(before.size());
  for (int object = 0; object < before.size(); ++object) place[before.ids.empty() ? object : before.ids[object]] = object;
  const Vector x = from_ids(before, answer);
  for (int object = 0; object < problem.size(); ++object) {
    const int id = problem.ids.empty() ? object : problem.ids[object];
    if (id >= std::ssize(earlier) || earlier[id] == kNone) continue;
    const int then = place.at(earlier[id]);
    now[then] = object;
    for (int k = 0; k < problem.dim; ++k) {
      const int variable = problem.variable(object, k), old = before.variable(then, k);
      warm.earlier[variable] = x[old];
      if (problem.mobility[variable] == 0) continue;
      const bool same = problem.start[variable] == before.start[old];
      warm.guess[variable] = same ? x[old] : problem.start[variable] + (x[old] - before.start[old]);
    }
    if (problem.turns(object) && before.turns(then)) {
      const int variable = problem.variable(object, problem.dim);
      const Body &body = problem.bodies[object], &old = before.bodies[then];
      const double yaw = old.yaw + x[before.variable(then, before.dim)] / old.arm;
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
  auto find = [&](const Load& load, const Term& old) {
    auto fits = [&](int index) {
      const Term& term = problem.terms[index];
      return !taken[index] && matches(term, old) && std::isfinite(load.amount > 0 ? term.lower : term.upper) && !problem.is_constant(term);
    };
    if (load.index < std::ssize(problem.terms) && fits(load.index)) return load.index;
    if (first.empty()) {
      first.assign(problem.size(), kNone);
      for (int index = 0; index < std::ssize(problem.terms); ++index) next.push_back(std::exchange(first[problem.terms[index].a], index));
    }
    int index = first[old.a];
    while (index != kNone && !fits(index)) index = next[index];
    return index;
  };
  warm.loads.reserve(loads.size());
  for (Load load : loads) {
    Term old = load.index == kNone ? Term{.a = load.a, .b = load.b} : before.terms.at(load.index);
    const bool alone = old.b == kNone;
    old.a = now.at(old.a), old.b = alone ? kNone : now.at(old.b);
    if (old.a == kNone || (!alone && old.b == kNone)) continue;
    load.a = std::min(old.a, old.b), load.b = std::max(old.a, old.b);
    if (load.index != kNone) {
      if ((load.index = find(load, old)) == kNone) continue;
      taken[load.index] = true;
    }
    warm.loads.push_back(load);
  }
  return warm;
}

}  // namespace ontonet
