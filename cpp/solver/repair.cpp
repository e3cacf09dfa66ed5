// Splits a problem into clusters that do not touch, solves each, and merges those that turn out to.
// When none touches another, the clusters' optima together are the optimum.
#include "solver/repair.hpp"

#include <map>

#include "model/order.hpp"
#include "proof/legality.hpp"
#include "runtime/groups.hpp"
#include "runtime/parallel.hpp"
#include "solver/difference/chain.hpp"
#include "solver/plan.hpp"
#include "solver/search/search.hpp"

namespace ontonet {
namespace {

constexpr int kQuickObjects = 24;
constexpr std::int64_t kQuickWork = 30'000, kLeastSearchWork = 20'000;
constexpr std::size_t kWorstListed = 10;

struct Solved {
  Proposal attempt;  // its cores are empty; `conflict` has them
  std::vector<Finding> conflict = {};
};

Finding describe(const Problem& problem, const Term& term, double amount) {
  Finding finding{term.rule, {}, amount, term.soft()};
  problem.for_each_object(term, [&](int object) {
    const int id = problem.bodies[object].id;
    if (finding.objects.size() > 64 ? finding.objects.back() != id
                                    : !std::ranges::count(finding.objects, id))
      finding.objects.push_back(id);
  });
  if (std::ranges::count(problem.shared->groups, term.rule, &Group::rule))
    std::ranges::sort(finding.objects);
  return finding;
}

auto subject(const Finding& finding) { return std::tie(finding.rule, finding.objects); }

// One finding for each rule and set of objects, in order.
void merge(std::vector<Finding>& findings) {
  std::erase_if(findings, [](const Finding& finding) { return finding.rule == kNone; });
  std::ranges::sort(findings, [](const Finding& a, const Finding& b) {
    return std::tie(a.rule, a.objects, b.amount) < std::tie(b.rule, b.objects, a.amount);
  });
  auto same = [](const Finding& a, const Finding& b) { return subject(a) == subject(b); };
  findings.erase(std::unique(findings.begin(), findings.end(), same), findings.end());
}

Solved solve_whole(const Problem& problem, std::int64_t search_work, const WarmStart* warm,
                   const Context& context) {
  Solved solved{solve_cluster(problem, search_work, warm, context)};
  for (const Core& core : std::exchange(solved.attempt.cores, {})) {
    for (const Term& term : core) solved.conflict.push_back(describe(problem, term, 0));
  }
  return solved;
}

class Clusters {
 public:
  Clusters(const Problem& problem, const Context& context)
      : problem_(problem),
        context_(context),
        groups_(problem.size()),
        dirty_(problem.size()),
        status_(problem.size(), Status::optimal),
        x_(problem.start) {
    for (const Term& term : problem.terms)
      homes_.push_back(problem.is_constant(term) ? kNone : join(term));
  }

  // Gives up once large clusters hold so much of the problem that splitting it gains nothing.
  std::optional<Solved> run() {
    for (bool first = true; mark(first) && !(!first && context_.expired()); first = false) {
      if (is_tangled()) return std::nullopt;
      solve_dirty();
    }
    Solved solved{{Status::optimal, std::move(x_)}};
    for (int object = 0; object < problem_.size(); ++object) {
      if (groups_.root(object) == object)
        solved.attempt.status = std::max(solved.attempt.status, status_[object]);
    }
    for (const auto& [root, findings] : conflicts_) {
      if (groups_.root(root) == root)
        solved.conflict.insert(solved.conflict.end(), findings.begin(), findings.end());
    }
    return solved;
  }

 private:
  // Joins the term's movable objects, and returns one of them.
  int join(const Term& term) {
    int home = kNone;
    problem_.for_each_object(term, [&](int object) {
      if (!problem_.bodies[object].fixed)
        groups_.join(home == kNone ? home = object : home, object);
    });
    return home;
  }

  // Marks the clusters with a violation that they have not yet been asked to mend.
  bool mark(bool first) {
    if (!first && !problem_.has_groups()) return false;
    const Audit found = audit(State(problem_, x_), Scope::movable, context_);
    std::vector<const Term*> fresh;
    for (const auto& [term, amount, index] : found.violations) {
      if (first || (index == kNone && !was_seen(term))) fresh.push_back(&term);
    }
    for (const Term* term : fresh) {
      const int home = join(*term);
      dirty_[home] = true;
      if (term->b != kNone && problem_.bodies[term->a + term->b - home].fixed)
        fixed_neighbours_.emplace_back(home, term->a + term->b - home);
    }
    std::ranges::sort(fixed_neighbours_);
    tangled_ = !found.complete;
    return !fresh.empty();
  }

  bool was_seen(const Term& pair) {
    const auto [mover, other] =
        problem_.bodies[pair.a].fixed ? std::pair(pair.b, pair.a) : std::pair(pair.a, pair.b);
    if (!problem_.bodies[other].fixed) return groups_.root(mover) == groups_.root(other);
    return std::ranges::binary_search(fixed_neighbours_, std::pair(mover, other));
  }

  bool is_tangled() {
    int crowded = 0;
    for (int object = 0; object < problem_.size(); ++object)
      crowded += groups_.size(object) > kLargestExact;
    return tangled_ || 4 * crowded > problem_.size();
  }

  void solve_dirty() {
    std::vector<int> roots, place(problem_.size(), kNone);
    for (int object = 0; object < problem_.size(); ++object) {
      if (!std::exchange(dirty_[object], false) || place[groups_.root(object)] != kNone) continue;
      place[groups_.root(object)] = static_cast<int>(roots.size());
      roots.push_back(groups_.root(object));
    }
    const int count = static_cast<int>(roots.size());
    auto by_cluster = [&](auto&& list) {
      return Groups<>(count, [&](auto&& add) {
        list([&](int home, int item) {
          if (home != kNone && place[groups_.root(home)] != kNone)
            add(place[groups_.root(home)], item);
        });
      });
    };
    const Groups<> members = by_cluster([&](auto&& add) {
      for (int object = 0; object < problem_.size(); ++object) add(object, object);
      for (auto [home, neighbour] : fixed_neighbours_) add(home, neighbour);
    });
    const Groups<> terms = by_cluster([&](auto&& add) {
      for (int index = 0; index < std::ssize(homes_); ++index) add(homes_[index], index);
    });

    std::vector<std::vector<Finding>> found(count);
    const bool callbacks = !problem_.shared->callbacks.empty();
    const Context serial = context_.serial();
    parallel_for(problem_.size() > 200 && !callbacks ? context_ : serial, count, [&](int index) {
      if (context_.expired()) return void(status_[roots[index]] = Status::unknown);
      std::vector<int> objects(members[index].begin(), members[index].end());
      for (int k : terms[index]) {
        problem_.for_each_object(problem_.terms[k], [&](int object) {
          if (problem_.bodies[object].fixed) objects.push_back(object);
        });
      }
      std::ranges::sort(objects);
      objects.erase(std::unique(objects.begin(), objects.end()), objects.end());
      // A room's hard spot may have all the work; in a large scene each has its share.
      const std::int64_t work =
          static_cast<std::int64_t>(kSearchWork / square(1 + problem_.size() / kLargestExact)) +
          kLeastSearchWork;
      Solved solved =
          solve_whole(problem_.part(objects, problem_.terms, terms[index]), work, nullptr, serial);
      for (std::size_t k = 0; k < objects.size(); ++k) {
        if (problem_.bodies[objects[k]].fixed) continue;
        x_.segment(problem_.variable(objects[k], 0), problem_.stride) =
            solved.attempt.x.segment(k * problem_.stride, problem_.stride);
      }
      status_[roots[index]] = solved.attempt.status;
      found[index] = std::move(solved.conflict);
    });
    for (int index = 0; index < count; ++index) {
      conflicts_.erase(roots[index]);
      if (!found[index].empty()) conflicts_[roots[index]] = std::move(found[index]);
    }
  }

  const Problem& problem_;
  const Context& context_;
  Components groups_;
  std::vector<int> homes_;  // a movable object of each term
  std::vector<std::pair<int, int>>
      fixed_neighbours_;  // a movable object, and a fixed one that it has met
  std::vector<char> dirty_;
  std::vector<Status> status_;                     // by root
  std::map<int, std::vector<Finding>> conflicts_;  // by root
  Vector x_;
  bool tangled_ = false;
};

Solved solve(const Problem& problem, const WarmStart* warm, const Context& context) {
  const Traits& traits = problem.traits;
  if (problem.size() <= kQuickObjects && traits.searchable && problem.terms.size() < 1000) {
    Budget budget(context, kQuickWork);
    if (Proposal quick = search(problem, Goal::nearest, budget, context);
        quick.status == Status::optimal)
      return {std::move(quick)};
  }
  if (!problem.chain.empty()) return {solve_chain(problem, context)};
  // The forest and the sweeps only ever touch what is violated, so splitting would not help them.
  const bool large = problem.size() > kLargestExact;
  const bool only_balls =
      traits.balls && !traits.choices && std::ranges::count(problem.bodies, true, &Body::box) == 0;
  const bool whole = (large && traits.differences && !problem.has_groups()) || only_balls ||
                     traits.rigid || !problem.shared->callbacks.empty() ||
                     (warm && !warm->memory.pushes.empty());
  if (!whole) {
    if (auto solved = Clusters(problem, context).run()) return std::move(*solved);
  }
  return solve_whole(problem, kSearchWork, warm, context);
}

// Only the final check may call a state legal.
Outcome conclude(const Problem& problem, Solved solved, Audit found) {
  auto& [attempt, conflict] = solved;
  const double cost = problem.cost_of_moves(attempt.x) + found.penalty;
  Status status = attempt.status;
  if (found.feasible) {
    conflict.clear();
    status = status == Status::optimal || cost == 0 ? Status::optimal : Status::feasible;
  } else {
    if (is_legal(status)) status = Status::unknown;
    std::erase_if(found.violations, [](const Violation& v) { return v.term.soft(); });
    for (const Violation& broken : found.violations) {
      if (!problem.is_constant(broken.term)) continue;
      status = Status::infeasible;
      conflict.push_back(describe(problem, broken.term, 0));
    }
    if (conflict.empty()) {
      std::ranges::stable_sort(found.violations, std::greater{}, &Violation::amount);
      found.violations.resize(std::min(found.violations.size(), kWorstListed));
      for (const Violation& broken : found.violations)
        conflict.push_back(describe(problem, broken.term, 0));
    }
    merge(conflict);
  }
  return {status,
          cost,
          found.worst,
          by_id(problem, std::move(attempt.x)),
          std::move(conflict),
          std::move(attempt.memory)};
}

}  // namespace

Outcome repair(const Problem& problem, const WarmStart* warm, const Context& context) {
  Solved solved = solve(problem, warm, context);
  auto& [attempt, conflict] = solved;
  auto recheck = [&](const Vector& x) {
    return audit(State(problem, x), Scope::everything, context);
  };
  if (!attempt.x.allFinite()) attempt = {Status::unknown, problem.start};
  Audit found = attempt.memory.near
                    ? audit(State(problem, attempt.x), *attempt.memory.near, context)
                    : recheck(attempt.x);
  if (!found.feasible && attempt.status != Status::infeasible) {
    if (warm && is_legal(attempt.status)) return repair(problem, nullptr, context);
    // Work that was cut short must not leave things worse than it found them.
    merge(conflict);
    const bool explained = std::ranges::all_of(found.violations, [&](const Violation& broken) {
      return broken.term.soft() || problem.is_constant(broken.term) ||
             std::ranges::binary_search(solved.conflict, subject(describe(problem, broken.term, 0)),
                                        {}, subject);
    });
    if (Audit before = recheck(problem.start); !explained && before.worst < found.worst) {
      attempt = {Status::unknown, problem.start}, found = std::move(before);
    }
  }
  return conclude(problem, std::move(solved), std::move(found));
}

Outcome judge(const Problem& problem, const Vector& x, const Context& context) {
  return conclude(problem, {{Status::unknown, x}},
                  audit(State(problem, x), Scope::everything, context));
}

std::optional<std::vector<Finding>> check(const Problem& problem, const Vector& x,
                                          const Context& context) {
  const int each = std::max(kPairsPerBox, kMostListedPairs / std::max(problem.size(), 1));
  const Audit found = audit(State(problem, from_ids(problem, x)), Scope::everything, context, each);
  if (!found.complete) return std::nullopt;
  std::vector<Finding> findings;
  for (const Violation& broken : found.violations)
    findings.push_back(describe(problem, broken.term, broken.amount));
  merge(findings);
  return findings;
}

}  // namespace ontonet
