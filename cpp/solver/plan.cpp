#include "solver/plan.hpp"

#include "solver/conflict.hpp"
#include "solver/convex/sparse.hpp"
#include "solver/crowd.hpp"
#include "solver/difference/chain.hpp"
#include "solver/difference/pile.hpp"
#include "solver/local/local.hpp"
#include "solver/local/misfits.hpp"
#include "solver/local/newton.hpp"
#include "solver/local/replace.hpp"
#include "solver/options.hpp"
#include "solver/search/search.hpp"
#include "solver/snap.hpp"

namespace ontonet {
namespace {

using namespace options::plan;

// What the choice of a method rests on.
struct Facts : Traits {
  explicit Facts(const Job& job) : Traits(job.problem.traits), warm(job.warm) {
    const Problem& problem = job.problem;
    const auto movable = std::ranges::count(problem.bodies, false, &Body::fixed);
    chain = !problem.chain.empty();
    one_basin = problem.is_convex();
    basins = !one_basin && !rigid && problem.cells.empty();
    sides = choices ||
            (problem.has_groups() && std::ranges::count(problem.bodies, true, &Body::box) > 1);
    small = problem.size() <= 4 * kLargestSearched && movable <= kLargestSearched &&
            std::max(problem.start.size(), std::ssize(problem.terms)) <= kLargestSearchedArrays &&
            (!one_basin || problem.terms.size() <= kLargestDense) && job.search_work > 0;
    exact = small && searchable && (movable <= kRoomSized || !sides);
    const auto mobility = problem.mobility.array();
    weighted = mobility.size() && (mobility > 0 && mobility < mobility.maxCoeff()).any();
  }

  bool warm, chain, one_basin;
  bool basins;    // an object may have several places, with others between them
  bool sides;     // there is something to choose
  bool small;     // enough for the search to help
  bool exact;     // the search is likely to finish, on every term
  bool weighted;  // unequally
  // So far:
  bool legal = false;    // some state is
  bool stalled = false;  // the last method's state is not
};

// What becomes of the state that a method offers, unless it settles the problem.
enum class Then {
  go_on,      // the next method begins there
  look_into,  // and if it is not legal, the method has stalled, and its suspects are tried
  set_aside,  // it is only kept if it is the best
  stop,
};

struct Step {
  Methods name;
  Method* method;
  bool (*suits)(const Facts&);
  Then then = Then::go_on;
  double share_of_work = 1;
};

// clang-format off
constexpr Step kPlan[] = {
  {method_named("places"), find_hemmed_in, [](const Facts& f) { return f.shapes; }, Then::stop},
  {method_named("chain"),  solve_chain,  [](const Facts& f) { return f.chain; }},
  {method_named("search"), find_nearest, [](const Facts& f) { return f.exact; }},
  // Where it cannot finish, a short search still finds good sides for the methods below.
  {method_named("search"), find_nearest, [](const Facts& f) { return f.small && !f.exact && (f.searchable || (f.sides && !f.warm)); }, Then::go_on, kGuessShare},
  {method_named("forest"), solve_pile,   [](const Facts& f) { return f.differences; }},
  {method_named("sparse"), solve_sparse, [](const Facts& f) { return f.one_basin || (f.rows && !f.legal); }},
  {method_named("local"),  solve_locally, [](const Facts& f) { return !f.legal || !f.differences; }, Then::look_into},
  // Rules that are hard to meet may be impossible, whatever the weights.
  {method_named("sparse"), solve_sparse_unweighted, [](const Facts& f) { return !f.legal && (f.weighted || !(f.one_basin || f.rows)) && (f.one_basin || f.rows || f.small); }, Then::set_aside},
  {method_named("places"), place_afresh, [](const Facts& f) { return f.stalled && f.basins; }, Then::set_aside},
  {method_named("escape"), escape_dead_end, [](const Facts& f) { return f.stalled && !(f.legal && (f.shapes || !f.small)); }},
  {method_named("search"), find_any,     [](const Facts& f) { return !f.legal && f.small && (!f.exact || f.weighted); }, Then::go_on, kLastResortShare},
};
// clang-format on

// Checks a proposal, and keeps what is better in it. Returns whether its state is legal.
bool consider(const Job& job, Proposal& proposal, Solution& best) {
  const auto& [problem, context] = std::tie(job.problem, job.context);
  best.proof.join(Proof(problem, proposal.evidence, context));
  if (proposal.x.size() == 0) return false;
  if (problem.traits.unsized && problem.chain.empty()) snap(problem, proposal.x, context);
  auto& near = proposal.memory.near;
  Assessment state(problem, std::move(proposal.x), context, near ? &*near : nullptr);
  const bool legal = state.audit.feasible;
  const bool better =
      state.improves_on(best.state) ||
      (!best.state.audit.feasible && (best.suspects.empty() || !proposal.suspects.empty()));
  if (!better) {
    proposal.x = std::move(state.x);
    return legal;
  }
  best.state = std::move(state), best.memory = std::move(proposal.memory);
  best.suspects = std::move(proposal.suspects);
  return legal;
}

// The search's tangents stop at the tolerance, which leaves objects about its root from their
// place.
void finish_tangents(const Job& job, Solution& best) {
  if (job.problem.traits.curved && best.status() == Status::optimal &&
      best.methods == method_named("search"))
    finish(job, best);
}

// Re-places objects, and lets the rest close up on their new sides, until no single one gains.
void bring_nearer(const Job& job, const Facts& facts, Solution& best) {
  using namespace options::places;
  if (best.status() != Status::feasible || !facts.basins || job.warm) return;
  Job from = job;
  from.guess = &best.state.x;
  for (int round = 0; !job.context.expired(); ++round) {
    const double before = best.state.cost;
    Proposal jumped = re_place(from, best.memory.pushes);
    if (jumped.x.size() == 0) break;
    best.methods |= method_named("places");
    jumped.memory.pushes = best.memory.pushes;  // most still act
    consider(job, jumped, best);
    const double worth = job.problem.size() > kFew ? kWorthSettling : 0;
    if (round == options::places::kRounds || best.state.cost >= before * (1 - worth)) break;
    Proposal settled = facts.differences ? settle_pile(from) : settle_locally(from);
    consider(job, settled, best);
  }
}

}  // namespace

void try_from(const Job& job, const Vector& x, bool descend, Solution& best) {
  Job from = job;
  from.guess = &x;
  Solution found;
  Proposal given{x};
  const bool legal = consider(job, given, found);
  if (descend) {
    Proposal settled = legal ? settle_locally(from) : solve_locally(from);
    consider(job, settled, found);
    bring_nearer(job, Facts(job), found);
    found.methods |= method_named("local");
  }
  best.absorb(std::move(found));
}

void finish(const Job& job, Solution& best) {
  if (!best.state.audit.feasible || best.state.cost == 0) return;
  Job from = job;
  from.guess = &best.state.x;
  Proposal proposal = newton_steps(from);
  if (proposal.x.size() == 0) return;
  best.methods |= method_named("newton");
  if (job.problem.traits.unsized) snap(job.problem, proposal.x, job.context);
  Assessment state(job.problem, std::move(proposal.x), job.context);
  // It may give back what the tolerances had saved, but not a proof.
  if (state.cost <= best.state.cost * (1 + kFinishingRise) &&
      status_of_moves(state, best.proof) <= best.status())
    best.state = std::move(state), best.memory.near.reset();
}

Solution try_quickly(const Job& job) {
  const Problem& problem = job.problem;
  Solution best;
  const std::size_t most_terms = problem.is_convex() ? kLargestDense : kQuickTerms;
  if (problem.size() > kQuickObjects || !problem.traits.searchable ||
      problem.terms.size() > most_terms)
    return best;
  Proposal proposal = find_nearest({problem, job.context, kQuickWork});
  best.methods = method_named("search");
  consider(job, proposal, best);
  if (best.status() == Status::optimal) finish_tangents(job, best);
  return best;
}

Proof try_volume(const Job& job) { return {job.problem, find_crowd(job).evidence, job.context}; }

bool is_worth_splitting(const Job& job) {
  const Problem& problem = job.problem;
  const Traits& traits = problem.traits;
  // The forest and the sweeps only ever touch what is violated, so splitting would not help them.
  const bool forest =
      problem.size() > kLargestSearched && traits.differences && !problem.has_groups();
  const bool sweeps =
      traits.balls && !traits.choices && std::ranges::count(problem.bodies, true, &Body::box) == 0;
  return problem.size() > 1 && problem.chain.empty() && !forest && !sweeps && !traits.rigid &&
         !problem.callbacks && !(job.warm && !job.warm->memory.pushes.empty());
}

Proposal propose(const Job& job, Methods name) {
  const Facts facts(job);
  for (const Step& step : kPlan) {
    if (step.name == name && step.suits(facts)) return step.method(job);
  }
  return {};
}

Solution run_plan(const Job& job) {
  Solution best;
  Facts facts(job);
  Vector guess;
  for (const auto& [name, method, suits, then, share_of_work] : kPlan) {
    if (!suits(facts)) continue;
    Job step = job;
    step.search_work *= share_of_work, step.guess = guess.size() ? &guess : nullptr;
    Proposal proposal = method(step);
    best.methods |= name;
    const bool offered = proposal.x.size() > 0, legal = consider(job, proposal, best);
    facts.legal = best.state.audit.feasible;
    if (!facts.legal && !best.proof.refutes() && then == Then::look_into)
      refute_suspects(job.problem, best.suspects, best.proof, job.context);
    if (best.is_settled() || job.context.expired() || (then == Then::stop && offered)) break;
    if (!offered || then == Then::set_aside) continue;
    guess = proposal.x.size() ? std::move(proposal.x) : best.state.x;
    facts.stalled = then == Then::look_into && !legal;
  }
  if (best.state.x.size() == 0)
    best.state = Assessment(job.problem, job.problem.start, job.context);
  bring_nearer(job, facts, best);
  finish_tangents(job, best);
  return best;
}

}  // namespace ontonet
