#include "solver/conflict.hpp"

#include <set>

#include "solver/local/escape.hpp"
#include "solver/local/misfits.hpp"
#include "solver/local/working_copy.hpp"
#include "solver/options.hpp"
#include "solver/search/search.hpp"

namespace ontonet {
namespace {

using namespace options::conflict;

using Identities = std::set<decltype(Term().identity())>;

// Refutes the terms alone, if the search can. The proof's core is those of them that it needs.
Proof refute(const Problem& problem, const Core& terms, Budget& budget, const Context& context) {
  Proof proof;
  if (terms.empty() || terms.size() > kLargestSuspect) return proof;
  std::vector<int> objects;
  Problem alone = problem.isolate(terms, objects);
  for (int index = 0; index < std::ssize(terms); ++index) alone.terms[index].rule = index;
  Budget own(context, std::min(budget.left(), context.work(kProofWork)));
  const std::int64_t before = own.left();
  const Proof found(alone, search_any(alone, own, context).evidence, context);
  budget.spend(before - own.left() + 20 * terms.size());
  if (!found.refutes()) return proof;
  Core needed;
  for (const Term& term : found.cores[0]) needed.push_back(terms[term.rule]);
  proof.adopt_refutation(found, {needed});
  return proof;
}

// Whether the terms alone leave some object no place, wherever the others are.
bool hems_in(const Problem& problem, std::span<const Term> terms, const Context& context) {
  if (std::ranges::count(terms, Kind::shapes, &Term::kind) == 0) return false;
  std::vector<int> objects;
  return !find_hemmed_in({problem.isolate(terms, objects), context, 0}).suspects.empty();
}

// Drops terms while a local search from x still fails on the rest.
Core shrink_suspected(const Problem& problem, const Vector& x, Core core, Budget& budget,
                      const Context& context) {
  const bool hemmed = hems_in(problem, core, context);
  auto fails = [&](std::span<const Term> terms) {
    if (terms.empty()) return false;
    if (hemmed) return hems_in(problem, terms, context);
    std::vector<int> objects;
    const Problem alone = working_copy(problem.isolate(terms, objects), context);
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

// Makes the cores' terms soft and stiff, so that they share the violation and the rest can hold.
Problem soften(const Problem& problem, const std::vector<Core>& cores, const Context& context) {
  Problem soft = problem;
  soft.chain.clear();
  auto loosen = [&](auto& self, Term& term) -> void {
    if (term.rule == kNone) return;  // how an object may turn is not a rule to bend
    double freedom = 0;
    if (term.kind == Kind::linear) {
      for (const auto& [variable, slope] : soft.entries_of(term))
        freedom = std::max(freedom, soft.mobility[variable] * square(slope));
    } else {
      soft.for_each_object(term, [&](int object) {
        freedom =
            std::max(freedom, soft.mobility.segment(object * soft.stride, soft.stride).maxCoeff());
      });
      if (term.kind == Kind::difference) freedom *= square(term.nx);
    }
    term.softness = kSoftness * (freedom > 0 ? freedom : 1);
    for (int option = 0; term.kind == Kind::choice && option < term.second; ++option) {
      for (Term& part : soft.options[term.first + option])
        self(self, part), part.softness = term.softness;
    }
  };
  Identities blamed;
  // A blamed pair leaves its group, and gets terms of its own.
  std::set<std::pair<int, int>> pairs;
  for (const Core& core : cores) {
    for (const Term& term : core) {
      blamed.insert(term.identity());
      const bool of_group = std::ranges::count(problem.groups, term.rule, &Group::rule) > 0;
      if (!of_group || term.b == kNone || !pairs.insert(std::minmax(term.a, term.b)).second)
        continue;
      problem.for_each_pair_term(term.a, term.b,
                                 [&](const Term& made) { soft.terms.push_back(made); });
      soft.waived.push_back(pair_key(problem.bodies[term.a].id, problem.bodies[term.b].id));
    }
  }
  std::ranges::sort(soft.waived);
  // A shape that is hemmed in gains nothing by pressing on its surroundings, so it is let off them.
  std::set<std::pair<int, int>> excused;  // a rule and an object
  auto surrounded = [&](const Term& term) {
    const bool pressed = term.kind == Kind::shapes && term.upper == kInfinity &&
                         (soft.bodies[term.a].fixed || soft.bodies[term.b].fixed);
    return std::pair(term.rule, !pressed ? kNone : (soft.bodies[term.a].fixed ? term.b : term.a));
  };
  for (const Core& core : cores) {
    if (!hems_in(problem, core, context)) continue;
    const auto pressed = [&](const Term& term) { return surrounded(term).second != kNone; };
    for (const Term& term : core) {
      if (pressed(term)) excused.insert(surrounded(term));
      if (std::ranges::any_of(core, pressed)) blamed.erase(term.identity());
    }
  }
  std::erase_if(soft.terms, [&](const Term& term) { return excused.contains(surrounded(term)); });
  for (Term& term : soft.terms) {
    if (blamed.contains(term.identity())) loosen(loosen, term);
  }
  soft.classify();
  return soft;
}

// Whether the state breaks no hard term outside the cores.
bool is_explained(const Audit& found, const std::vector<Core>& cores) {
  Identities blamed;
  for (const Core& core : cores) {
    for (const Term& term : core) blamed.insert(term.identity());
  }
  return found.complete && std::ranges::all_of(found.violations, [&](const Violation& broken) {
           return broken.term.soft() || blamed.contains(broken.term.identity());
         });
}

}  // namespace

Core shrink_proved(const Problem& problem, Core core, Budget& budget, const Context& context) {
  for (std::size_t next = 0; next < core.size() && !budget.exhausted();) {
    Core rest = core;
    rest.erase(rest.begin() + next);
    if (Proof proof = refute(problem, rest, budget, context); proof.refutes()) {
      core = std::move(proof.cores[0]);
    } else {
      ++next;
      budget.spend(core.size());
    }
  }
  return core;
}

void refute_suspects(const Problem& problem, const std::vector<Core>& suspects, Proof& proof,
                     const Context& context) {
  Budget budget(context, context.work(10 * kProofWork + 1000.0 * suspects.size()));
  for (const Core& suspect : suspects) {
    if (budget.exhausted()) break;
    const Core deepest(suspect.begin(),
                       suspect.begin() + std::min(suspect.size(), kLargestSuspect));
    const Proof found = refute(problem, deepest, budget, context);
    proof.adopt_refutation(found, found.cores);
  }
}

std::vector<Finding> explain(const Job& job, Solution& solution) {
  const Context& context = job.context;
  std::vector<Finding> findings;
  bool proved = solution.proof.refutes();
  std::vector<Core> fresh = proved ? solution.proof.cores : std::move(solution.suspects);
  solution.memory = {};
  // The forest has already solved round the cycles of a large problem.
  const bool solved_round = proved && solution.methods == method_named("forest") &&
                            is_explained(solution.state.audit, fresh);
  std::optional<Problem> softened;
  Vector x = solution.state.x;
  for (int round = 0; round < kRounds && !fresh.empty(); ++round) {
    const Problem& rest = softened ? *softened : job.problem;
    const bool large = rest.is_convex() && rest.terms.size() > options::plan::kLargestDense;
    Budget budget(context, context.work(large ? kConvexShrinkWork : kShrinkWork));
    for (Core& core : fresh) {
      core = proved ? shrink_proved(rest, std::move(core), budget, context)
                    : shrink_suspected(rest, x, std::move(core), budget, context);
    }
    // A crowd has no few culprits: its worst terms are reported, and its state is the best there
    // is.
    Core& largest = *std::ranges::max_element(fresh, {}, &Core::size);
    const bool crowd = !proved && (largest.size() > kLargestGuess || fresh.size() > kMostGuesses);
    if (crowd) largest.resize(std::min(largest.size(), kWorstListed)), fresh = {Core(largest)};
    for (const Core& core : fresh) {
      for (const Term& term : core) findings.push_back(describe(rest, term));
    }
    if (crowd || solved_round || context.expired()) break;

    softened = soften(rest, fresh, context);
    Solution next =
        run_plan({*softened, context, job.search_work * options::plan::kAftermathShare});
    if (context.expired()) break;
    solution.methods |= next.methods;
    proved = next.proof.refutes();
    solution.proof.adopt_refutation(next.proof, {});
    if (next.state.audit.feasible || !proved || next.state.x != softened->start)
      x = std::move(next.state.x);
    fresh = next.state.audit.feasible ? std::vector<Core>()
            : proved                  ? next.proof.cores
                                      : next.suspects;
  }
  if (softened) solution.state = Assessment(job.problem, std::move(x), context);
  return findings;
}

Solution share_overlap(const Job& job, const Crowd& crowd) {
  Problem soft = job.problem;
  std::vector<Group> groups(soft.groups.begin(), soft.groups.end());
  groups[crowd.group].softness = kCrowdSoftness * std::max(soft.mobility.maxCoeff(), 1e-300);
  soft.groups = groups;
  soft.classify();
  Context brief = job.context;
  brief.effort *= options::plan::kAftermathShare;
  Solution solution = run_plan({soft, brief, job.search_work});
  return {Assessment(job.problem, std::move(solution.state.x), job.context),
          {},
          {},
          {},
          solution.methods};
}

}  // namespace ontonet
