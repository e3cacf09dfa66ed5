#include "solver/warm_start.hpp"

#include <stdexcept>

#include "model/order.hpp"
#include "solver/options.hpp"

namespace ontonet {

namespace {

// Whether both keep all pairs apart by the same gap, so that one's list of pairs suits the other.
bool same_plain_group(const Problem& one, const Problem& other) {
  auto is_plain = [](const Problem& problem) {
    const auto& all = problem.groups;
    return all.size() == 1 && all[0].members.empty() && all[0].allowed.empty() &&
           all[0].softness == 0;
  };
  return is_plain(one) && is_plain(other) && one.groups[0].gap == other.groups[0].gap;
}

}  // namespace

WarmStart recall(const Problem& problem, const Problem& before, const Vector& answer,
                 const Memory& memory, std::span<const int> earlier) {
  if ((before.dim != problem.dim && !earlier.empty() && before.size() > 0) ||
      answer.size() != before.start.size() || std::ssize(earlier) > problem.size())
    throw std::invalid_argument("the earlier result does not fit");
  WarmStart warm{problem.start, problem.start, {}, std::vector<char>(problem.size(), true)};
  std::vector<int> now(before.size(), kNone);
  std::vector<int> place(before.size());
  for (int object = 0; object < before.size(); ++object)
    place[before.ids.empty() ? object : before.ids[object]] = object;
  const Vector x = from_ids(before, answer);
  bool same_locks = true;
  for (int object = 0; object < problem.size(); ++object) {
    const int id = problem.ids.empty() ? object : problem.ids[object];
    if (id >= std::ssize(earlier) || earlier[id] == kNone) continue;
    const int then = place.at(earlier[id]);
    now[then] = object;
    const Body &body = problem.bodies[object], &old = before.bodies[then];
    warm.changed[object] = body.shape != old.shape || body.half != old.half ||
                           body.radius != old.radius || body.yaw != old.yaw;
    same_locks &= body.fixed == old.fixed;
    for (int k = 0; k < problem.dim; ++k) {
      const int variable = problem.variable(object, k), old = before.variable(then, k);
      warm.earlier[variable] = x[old];
      if (problem.mobility[variable] == 0) continue;
      const bool same = problem.start[variable] == before.start[old];
      warm.guess[variable] = same ? x[old] : problem.start[variable] + (x[old] - before.start[old]);
    }
    if (problem.turns(object) && before.turns(then)) {
      const int variable = problem.variable(object, problem.dim);
      const double yaw = old.yaw + x[before.variable(then, before.dim)] / old.arm;
      warm.guess[variable] = warm.earlier[variable] = body.arm * wrap(yaw - body.yaw);
    }
  }

  if (memory.near && memory.near->age() < options::kOldestList && !memory.near->overflowed() &&
      same_locks && same_plain_group(problem, before)) {
    warm.memory.near = memory.near->renumbered(now, problem.size());
  }

  // A push finds its term where it was, or else among the terms of its first object.
  auto matches = [](const Term& a, const Term& b) {
    const bool ranged = a.kind == Kind::linear || a.kind == Kind::custom;
    return a.kind == b.kind && a.a == b.a && a.b == b.b && a.rule == b.rule &&
           a.second == b.second && (ranged || a.first == b.first) && a.nx == b.nx && a.ny == b.ny &&
           a.corner_a == b.corner_a && a.corner_b == b.corner_b;
  };
  std::vector<int> first, next;
  std::vector<bool> taken(problem.terms.size());
  auto find = [&](const Push& push, const Term& old) {
    auto fits = [&](int index) {
      const Term& term = problem.terms[index];
      return !taken[index] && matches(term, old) &&
             std::isfinite(push.amount > 0 ? term.lower : term.upper) &&
             !problem.is_constant(term) && term.kind != Kind::choice;
    };
    if (push.index < std::ssize(problem.terms) && fits(push.index)) return push.index;
    if (first.empty()) {
      first.assign(problem.size(), kNone);
      for (int index = 0; index < std::ssize(problem.terms); ++index)
        next.push_back(std::exchange(first[problem.terms[index].a], index));
    }
    int index = first[old.a];
    while (index != kNone && !fits(index)) index = next[index];
    return index;
  };
  warm.memory.pushes.reserve(memory.pushes.size());
  for (Push push : memory.pushes) {
    Term old = push.index == kNone ? Term{.a = push.a, .b = push.b} : before.terms.at(push.index);
    const bool alone = old.b == kNone;
    old.a = now.at(old.a), old.b = alone ? kNone : now.at(old.b);
    if (old.a == kNone || (!alone && old.b == kNone)) continue;
    push.a = std::min(old.a, old.b), push.b = std::max(old.a, old.b);
    if (push.index != kNone) {
      if ((push.index = find(push, old)) == kNone) continue;
      taken[push.index] = true;
    }
    warm.memory.pushes.push_back(push);
  }
  return warm;
}

}  // namespace ontonet
