#include "solver/plan.hpp"

#include "solver/conflict.hpp"
#include "solver/difference/pile.hpp"
#include "solver/local/curved.hpp"
#include "solver/search/search.hpp"

namespace ontonet {
namespace {

constexpr int kRoomSized = 24;  // larger clusters rarely finish, so they get a share of the work
constexpr int kConflictRounds = 6;
constexpr std::size_t kLargestGuess = 20, kMostGuesses = 100;  // of cores that are not proved
constexpr std::int64_t kShrinkWork = 3'000'000;

int count_movable(const Problem& problem) {
  return static_cast<int>(std::ranges::count(problem.bodies, false, &Body::fixed));
}

bool is_small(const Problem& problem) {
  return problem.size() <= 4 * kLargestExact && count_movable(problem) <= kLargestExact &&
         problem.start.size() <= 4096 && problem.terms.size() <= 4096;
}

Proposal better(const Problem& problem, Proposal one, Proposal other, const Context& context) {
  if (other.status == Status::infeasible || other.status == Status::optimal) return other;
  if (is_legal(one.status) != is_legal(other.status)) return is_legal(one.status) ? one : other;
  if (!is_legal(one.status)) return other;
  return total_cost(problem, one.x, context) <= total_cost(problem, other.x, context) ? one : other;
}

Proposal attempt(const Problem& problem, std::int64_t search_work, const WarmStart* warm,
                 const Context& context) {
  const Traits& traits = problem.traits;
  const bool small = is_small(problem);
  Proposal best;
  Vector guess;
  // Where the search must leave terms out, a short one still finds good sides for the boxes.
  const bool has_sides =
      traits.choices ||
      (problem.has_groups() && std::ranges::count(problem.bodies, true, &Body::box) > 1);
  if (small && (traits.searchable || (has_sides && !warm))) {
    const bool thorough = traits.searchable && (count_movable(problem) <= kRoomSized || !has_sides);
    Budget budget(context, thorough ? search_work : search_work / 400);
    best = search(problem, Goal::nearest, budget, context);
    if (best.status == Status::optimal || best.status == Status::infeasible) return best;
    if (!budget.exhausted() || is_legal(best.status)) guess = best.x;
  }
  if (traits.differences) {
    best = better(problem, std::move(best), solve_pile(problem, warm, context), context);
    if (best.status != Status::unknown) return best;
    guess = best.x;
  }
  best = better(problem, std::move(best), solve_curved(problem, guess, warm, context), context);
  if (best.status == Status::unknown && small &&
      !(traits.searchable && count_movable(problem) <= kRoomSized)) {
    Budget budget(context, search_work / 4);
    Proposal proof = search(problem, Goal::any, budget, context);
    if (proof.status != Status::unknown) return proof;
  }
  return best;
}

}  // namespace

Proposal solve_cluster(const Problem& problem, std::int64_t search_work, const WarmStart* warm,
                       const Context& context) {
  Proposal result = attempt(problem, search_work, warm, context);
  if (is_legal(result.status)) return result;

  result.memory = {};
  std::vector<Core> fresh = std::exchange(result.cores, {});
  Problem rest = problem;
  Status status = result.status;
  for (int round = 0; round < kConflictRounds && !fresh.empty() && !context.expired(); ++round) {
    Budget budget(context, kShrinkWork);
    for (Core& core : fresh) {
      core = status == Status::infeasible
                 ? shrink_proved(rest, std::move(core), budget, context)
                 : shrink_local(rest, result.x, std::move(core), budget, context);
    }
    // A crowd has no few culprits: its worst terms are reported, and its state is the best there
    // is.
    const auto crowd = std::ranges::max_element(fresh, {}, &Core::size);
    if (status != Status::infeasible &&
        (crowd->size() > kLargestGuess || fresh.size() > kMostGuesses)) {
      crowd->resize(std::min(crowd->size(), kLargestGuess / 2));
      result.cores.push_back(std::move(*crowd));
      break;
    }
    result.cores.insert(result.cores.end(), fresh.begin(), fresh.end());
    // The forest has already solved round its cycles.
    if (!is_small(rest) && rest.traits.differences && status == Status::infeasible) break;
    rest = soften(rest, fresh);
    Proposal next = attempt(rest, search_work / 20, nullptr, context);
    if (context.expired()) break;
    result.x = std::move(next.x);
    fresh = std::move(next.cores), status = next.status;
    if (status == Status::infeasible) result.status = status;
  }
  return result;
}

}  // namespace ontonet
