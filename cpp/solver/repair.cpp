// Split, plan, propose, verify, explain. The middle three are in plan.cpp.
#include "solver/repair.hpp"

#include "model/order.hpp"
#include "solver/clusters.hpp"
#include "solver/conflict.hpp"
#include "solver/options.hpp"
#include "solver/softness.hpp"

namespace ontonet {
namespace {

Explained split_and_solve(const Job& job) {
  if (job.search_work > 0 && is_worth_splitting(job)) {
    if (auto whole = solve_in_clusters(job)) return std::move(*whole);
  }
  return solve_whole(job);
}

// A room's search may still name fewer culprits than the whole crowd.
Explained solve_overfull(Job job, Proof proof) {
  job.search_work *= options::plan::kAftermathShare;
  Explained whole;
  if (!job.explains)
    return {{Assessment(job.problem, job.problem.start, job.context), std::move(proof), {}, {}}};
  if (job.problem.size() <= options::plan::kQuickObjects) whole.solution = run_plan(job);
  if (whole.solution.proof.refutes()) {
    whole.conflict = explain(job, whole.solution);
  } else {
    whole = {share_overlap(job, *proof.crowd), describe(job.problem, *proof.crowd)};
    whole.solution.proof = std::move(proof);
  }
  whole.solution.methods |= method_named("volume");
  return whole;
}

Explained solve_from_start(Job job) {
  Solution quick = try_quickly(job);
  if (quick.status() == Status::optimal) return {std::move(quick)};
  if (quick.status() == Status::unknown) {
    if (Proof proof = try_volume(job); proof.refutes())
      return solve_overfull(job, std::move(proof));
  }
  // With no more work to give it, the search has had its turn.
  if (quick.state.audit.feasible && job.search_work <= options::plan::kQuickWork)
    job.search_work = 0;
  Explained whole = split_and_solve(job);
  whole.solution.absorb(std::move(quick));
  return whole;
}

// A stiff soft term traps a descent as a hard one would, but gets none of the help; and a weak one
// keeps quicker methods from the rest. So the answers without either kind are tried as starts too.
Explained solve_with_soft_terms(const Job& job) {
  const Problem& problem = job.problem;
  if (!problem.traits.soft || problem.is_convex() || !problem.cells.empty() || job.warm)
    return solve_from_start(job);
  auto solve_variant = [&](Variant::Soft soft) {
    const Variant variant(problem, soft);
    return solve_from_start(
               {variant.problem, job.context, job.search_work, nullptr, nullptr, nullptr, false})
        .solution;
  };
  // Descents are slow among many objects, so there the soft terms are first shown to matter.
  std::optional<Solution> without;
  bool matter = true;
  if (problem.size() > options::places::kFew) {
    without = solve_variant(Variant::Soft::dropped);
    const Assessment state(problem, without->state.x, job.context);
    matter = !state.audit.feasible ||
             state.audit.penalty >= options::places::kSlightPenalty * state.cost;
  }
  Explained whole = matter ? solve_from_start(job) : Explained{};
  Solution& best = whole.solution;
  if (!matter) best.proof.adopt_bound(without->proof);
  for (const auto soft : {Variant::Soft::dropped, Variant::Soft::hardened}) {
    if (matter && (best.is_settled() || job.context.expired())) break;
    const Solution other =
        soft == Variant::Soft::dropped && without ? *std::move(without) : solve_variant(soft);
    best.methods |= other.methods;
    try_from(job, other.state.x, matter && other.state.x != problem.start, best);
  }
  return whole;
}

// Methods that are given more work may take another way, and a worse one. So effort is doubled step
// by step from 1, and the best answer is kept.
Explained solve(const Job& job) {
  if (job.context.effort <= 1) return solve_with_soft_terms(job);
  Context context = job.context;
  const Job step{job.problem, context, job.search_work, job.warm, job.workspace};
  context.effort = 1;
  Explained best = solve_with_soft_terms(step);
  while ((context.effort *= 2) <= std::min(job.context.effort, options::plan::kMostEffort) &&
         !best.solution.is_settled() && !context.expired()) {
    Explained next = solve_with_soft_terms(step);
    // Where neither is legal, the one that had more work has the better conflict.
    const Assessment &old = best.solution.state, &now = next.solution.state;
    if (now.improves_on(old) || !(old.audit.feasible || context.expired())) std::swap(best, next);
    best.solution.absorb(std::move(next.solution));
  }
  return best;
}

// Work that was cut short must not leave things worse than it found them.
void keep_the_less_broken(const Problem& problem, Explained& whole, const Context& context) {
  Assessment& state = whole.solution.state;
  merge(whole.conflict);
  const bool explained = std::ranges::all_of(state.audit.violations, [&](const Violation& broken) {
    return broken.term.soft() ||
           std::ranges::binary_search(whole.conflict, describe(problem, broken.term).subject(), {},
                                      &Finding::subject);
  });
  if (explained) return;
  if (Assessment start(problem, problem.start, context); start.audit.worst < state.audit.worst)
    state = std::move(start);
}

Outcome conclude(const Problem& problem, Explained whole) {
  auto& [solution, conflict] = whole;
  const Verdict verdict = decide(solution.state, solution.proof);
  Audit& found = solution.state.audit;
  if (found.feasible) conflict.clear();
  for (const Violation& broken : found.fixed.violations) {
    if (!broken.term.soft()) conflict.push_back(describe(problem, broken.term));
  }
  if (conflict.empty() && !found.feasible) {
    std::erase_if(found.violations, [](const Violation& v) { return v.term.soft(); });
    std::ranges::stable_sort(found.violations, std::greater{}, &Violation::amount);
    found.violations.resize(std::min(found.violations.size(), options::conflict::kWorstListed));
    for (const Violation& broken : found.violations)
      conflict.push_back(describe(problem, broken.term));
  }
  merge(conflict);
  return {verdict, by_id(problem, std::move(solution.state.x)), std::move(conflict),
          solution.methods, std::move(solution.memory)};
}

}  // namespace

Outcome repair(const Problem& problem, const Context& context, const WarmStart* warm) {
  Explained whole = solve({problem, context, options::plan::kSearchWork, warm});
  if (whole.solution.status() == Status::unknown) {
    if (warm && !context.expired()) return repair(problem, context);
    keep_the_less_broken(problem, whole, context);
  }
  return conclude(problem, std::move(whole));
}

Outcome repair_row(const Problem& problem, const Context& context, double search_work,
                   Workspace& workspace) {
  Job job{problem, context, search_work, nullptr, &workspace};
  Explained whole = solve(job);
  if (whole.solution.status() == Status::unknown && search_work < options::plan::kSearchWork) {
    job.search_work = options::plan::kSearchWork;
    whole = solve(job);
  }
  if (whole.solution.status() == Status::feasible || whole.solution.methods & method_named("local"))
    finish(job, whole.solution);
  return conclude(problem, std::move(whole));
}

Outcome judge(const Problem& problem, const Vector& x, const Evidence& evidence,
              const Context& context) {
  return conclude(problem,
                  {{Assessment(problem, x, context), Proof(problem, evidence, context), {}, {}}});
}

std::optional<std::vector<Finding>> check(const Problem& problem, const Vector& x,
                                          const Context& context) {
  const int each = std::max(kPairsPerBox, kMostListedPairs / std::max(problem.size(), 1));
  const Audit found = audit(State(problem, from_ids(problem, x)), Scope::everything, context, each);
  if (!found.complete) return std::nullopt;
  std::vector<Finding> findings;
  for (const auto* violations : {&found.violations, &found.fixed.violations}) {
    for (const Violation& broken : *violations)
      findings.push_back(describe(problem, broken.term, broken.amount));
  }
  merge(findings);
  return findings;
}

}  // namespace ontonet
