#include "solver/conflict.hpp"

#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "runtime/groups.hpp"
#include "solver/local/escape.hpp"
#include "solver/search/search.hpp"

namespace ontonet {
namespace {

constexpr std::size_t kLargestSearch = 2000;  // terms
constexpr std::int64_t kProofWork = 300'000;
constexpr int kRestarts = 12;
constexpr double kSoftness = 1e-3;

auto identity(const Term& t) {
  return std::tuple(t.rule, t.kind, t.a, t.b, t.first, t.second, t.lower, t.upper, t.nx, t.ny,
                    t.corner_a, t.corner_b);
}

// The terms that a proof needs, if there is one.
std::optional<Core> prove(const Problem& problem, const Core& terms, Budget& shared,
                          const Context& context) {
  if (terms.empty() || terms.size() > kLargestSearch) return std::nullopt;
  std::vector<int> objects;
  Problem alone = problem.isolate(terms, objects);
  for (std::size_t index = 0; index < terms.size(); ++index)
    alone.terms[index].rule = static_cast<int>(index);
  Budget budget(context, kProofWork);
  const Proposal attempt = search(alone, Goal::any, budget, context);
  shared.spend(kProofWork - budget.left() + 20 * terms.size());
  if (attempt.status != Status::infeasible) return std::nullopt;
  Core needed;
  for (const Term& term : attempt.cores[0]) needed.push_back(terms[term.rule]);
  return needed;
}

}  // namespace

std::vector<Core> strained(const Problem& problem, const Audit& found) {
  std::vector<Violation> broken = found.violations;
  std::erase_if(broken, [](const Violation& v) { return v.term.soft(); });
  std::ranges::stable_sort(broken, std::greater{}, &Violation::amount);
  Components groups(problem.size());
  std::vector<int> anchors;
  for (const Violation& violated : broken) {
    int anchor = kNone;
    problem.for_each_object(violated.term, [&](int object) {
      if (!problem.bodies[object].fixed)
        groups.join(anchor == kNone ? anchor = object : anchor, object);
    });
    anchors.push_back(anchor == kNone ? violated.term.a : anchor);
  }
  std::map<int, std::size_t> places;
  std::vector<Core> cores;
  for (std::size_t k = 0; k < broken.size(); ++k) {
    const auto [place, fresh] = places.emplace(groups.root(anchors[k]), cores.size());
    if (fresh) cores.emplace_back();
    cores[place->second].push_back(broken[k].term);
  }
  // A choice that holds, such as a quarter turn, may still be what blocks the others.
  for (const Term& term : problem.terms) {
    const bool binding = term.kind == Kind::choice || term.kind == Kind::heading;
    const auto place = binding && !term.soft() ? places.find(groups.root(term.a)) : places.end();
    if (place == places.end()) continue;
    Core& core = cores[place->second];
    if (core.size() < kLargestSearch && std::ranges::count(core, identity(term), identity) == 0)
      core.push_back(term);
  }
  return cores;
}

std::vector<Core> proved_cores(const Problem& problem, const std::vector<Core>& suspects,
                               const Context& context) {
  Budget budget(context, 10 * kProofWork + 1000 * suspects.size());
  std::vector<Core> cores;
  for (const Core& suspect : suspects) {
    if (budget.exhausted()) break;
    const Core deepest(suspect.begin(), suspect.begin() + std::min(suspect.size(), kLargestSearch));
    if (auto core = prove(problem, deepest, budget, context)) cores.push_back(std::move(*core));
  }
  return cores;
}

Core shrink_proved(const Problem& problem, Core core, Budget& budget, const Context& context) {
  for (std::size_t next = 0; next < core.size() && !budget.exhausted();) {
    Core rest = core;
    rest.erase(rest.begin() + next);
    if (auto smaller = prove(problem, rest, budget, context)) {
      core = std::move(*smaller);
    } else {
      ++next;
      budget.spend(core.size());
    }
  }
  return core;
}

Core shrink_local(const Problem& problem, const Vector& x, Core core, Budget& budget,
                  const Context& context) {
  auto fails = [&](std::span<const Term> terms) {
    if (terms.empty()) return false;
    std::vector<int> objects;
    const Problem alone = problem.isolate(terms, objects);
    Vector at = problem.gather(x, objects);
    return !escape(alone, at, kRestarts, 0, budget, context) && !budget.exhausted();
  };
  for (std::size_t count = 1; count < core.size() && !budget.exhausted(); count *= 2) {
    if (fails(std::span(core).first(count))) core.resize(count);
  }
  for (std::size_t index = core.size(); index-- > 0 && !budget.exhausted();) {
    Core rest = core;
    rest.erase(rest.begin() + index);
    if (fails(rest)) core = std::move(rest);
  }
  return core;
}

Problem soften(const Problem& problem, const std::vector<Core>& cores) {
  Problem soft = problem;
  auto loosen = [&](auto& self, Term& term) -> void {
    if (term.rule == kNone) return;  // how an object may turn is not a rule to bend
    double mobility = 0;
    soft.for_each_object(term, [&](int object) {
      mobility =
          std::max(mobility, soft.mobility.segment(object * soft.stride, soft.stride).maxCoeff());
    });
    term.softness = kSoftness * (mobility > 0 ? mobility : 1);
    for (int option = 0; term.kind == Kind::choice && option < term.second; ++option) {
      for (Term& part : soft.options[term.first + option])
        self(self, part), part.softness = term.softness;
    }
  };
  std::set<decltype(identity(Term{}))> blamed;
  for (const Core& core : cores) {
    for (const Term& term : core) blamed.insert(identity(term));
  }
  // A blamed pair leaves its group, and gets terms of its own.
  std::set<std::pair<int, int>> pairs;
  for (const Core& core : cores) {
    for (const Term& term : core) {
      const bool of_group = std::ranges::count(problem.shared->groups, term.rule, &Group::rule) > 0;
      if (!of_group || !pairs.insert(std::minmax(term.a, term.b)).second) continue;
      problem.for_each_pair_term(term.a, term.b,
                                 [&](const Term& made) { soft.terms.push_back(made); });
      soft.waived.push_back(pair_key(problem.bodies[term.a].id, problem.bodies[term.b].id));
    }
  }
  std::ranges::sort(soft.waived);
  for (Term& term : soft.terms) {
    if (blamed.contains(identity(term))) loosen(loosen, term);
  }
  soft.classify();
  return soft;
}

}  // namespace ontonet
