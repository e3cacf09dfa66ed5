#include "solver/local/curved.hpp"

#include "proof/legality.hpp"
#include "solver/conflict.hpp"
#include "solver/local/descent.hpp"
#include "solver/local/escape.hpp"
#include "solver/local/picks.hpp"

namespace ontonet {
namespace {

constexpr int kEscapeRounds = 1500, kRepicks = 6, kJamPatience = 10, kWaysOut = 6;
constexpr int kPatchFrom = 2000;     // objects
constexpr double kNearEnough = 1.3;  // times the cost of the dead end

std::int64_t size_of(const Problem& problem) {
  return problem.start.size() + std::ssize(problem.terms) + std::ssize(problem.entries);
}

class Curved {
 public:
  Curved(const Problem& problem, const Context& context) : problem_(problem), context_(context) {}

  Proposal run(const Vector& guess, const WarmStart* warm) {
    State state(problem_, warm ? warm->guess : (guess.size() ? guess : problem_.start));
    // Turning first keeps a local solve from dragging an object round its target.
    if (problem_.turning()) {
      for (const Term& term : problem_.terms) {
        if (!term.soft()) turn_to_obey(term, state);
      }
    }
    Vector x = std::move(state.x);
    if (improve(x, warm || guess.size() ? From::guess : From::start, warm)) return std::move(best_);

    Budget budget(context_, 50'000'000 + 2'000 * size_of(problem_));
    Audit found = least_violation(x, budget);
    const bool patchy =
        problem_.size() > kPatchFrom && !problem_.has_groups() && !problem_.traits.convex;
    for (int round = 0; patchy && round < kWaysOut && !found.feasible; ++round) {
      Budget more(context_, 2'000 * size_of(problem_));
      Vector way = x;
      escape_in_patches(problem_, way, found.violations, round, more, context_);
      Audit after = least_violation(way, more);
      if (after.worst < found.worst || after.violations.size() < found.violations.size()) {
        x = std::move(way), found = std::move(after);
      }
    }
    if (found.feasible) {
      keep(x, Status::feasible, {});
      if (descended_ < kLongDescent) polish(x, budget);
      return std::move(best_);
    }
    if (auto cores = proved_cores(problem_, strained(problem_, found), context_); !cores.empty()) {
      return {Status::infeasible, std::move(x), std::move(cores)};
    }
    // The first way out may be a long way round, so a few are compared.
    const bool single_basin = problem_.traits.convex && !problem_.has_groups();
    const double stuck_cost = problem_.cost_of_moves(x);
    for (int seed = 0; seed < kWaysOut; ++seed) {
      Vector way = x;
      if (!escape(problem_, way, single_basin ? 2 : kEscapeRounds >> 2 * std::min(seed, 2), seed,
                  budget, context_)) {
        if (seed > 0) continue;
        std::vector<Core> cores =
            strained(problem_, audit(State(problem_, way), Scope::movable, context_));
        return {Status::unknown, std::move(way), std::move(cores)};
      }
      keep(way, Status::feasible, {});
      polish(way, budget);
      if (problem_.cost_of_moves(best_.x) < kNearEnough * stuck_cost || problem_.size() > 200)
        break;
    }
    return std::move(best_);
  }

 private:
  static constexpr std::int64_t kLongDescent = 10'000'000;

  // Minimises the violation alone.
  Audit least_violation(Vector& x, Budget& budget) {
    Picks picks(problem_);
    State relaxed(picks.flatten(x), x);
    relax(relaxed, problem_.size() > 100 ? kJamPatience : 3, budget, context_);
    x = std::move(relaxed.x);
    return audit(State(problem_, x), Scope::movable, context_);
  }

  void polish(Vector& x, Budget& budget) {
    if (!improve(x, From::legal, nullptr) && escape(problem_, x, 0, 0, budget, context_))
      keep(x, Status::feasible, {});
  }

  // Descends, then again while some choice can pass to another option. False if the first fails.
  bool improve(Vector& x, From from, const WarmStart* warm) {
    Picks picks(problem_);
    for (int pass = 0; pass < kRepicks; ++pass, from = From::legal, warm = nullptr) {
      const Problem& flat = picks.flatten(x);
      State state(flat, x);
      const std::int64_t units = 3'000'000 + 10'000 * size_of(problem_);
      Budget budget(context_, units);
      Memory memory;
      const bool converged = descend(state, from, warm, memory, budget, context_);
      descended_ = units - budget.left();
      x = state.x;
      if (!converged) return pass > 0;
      std::erase_if(memory.pushes,
                    [&](const Push& push) { return push.index >= std::ssize(problem_.terms); });
      const bool proved = problem_.traits.convex && !problem_.has_groups();
      // Pinned yaws and locked axes can leave a term that the descent had no means to mend.
      if (!problem_.traits.convex && (problem_.turning() || problem_.traits.choices) &&
          !audit(State(problem_, x), Scope::movable, context_).feasible) {
        return pass > 0;
      }
      keep(x, proved ? Status::optimal : Status::feasible, std::move(memory));
      if (!problem_.traits.choices || !picks.find_untried(State(problem_, x), context_)) break;
    }
    return true;
  }

  void keep(const Vector& x, Status status, Memory memory) {
    if (best_.x.size() == 0 ||
        total_cost(problem_, x, context_) <= total_cost(problem_, best_.x, context_)) {
      best_ = {status, x, {}, std::move(memory)};
    }
  }

  const Problem& problem_;
  const Context& context_;
  Proposal best_;
  std::int64_t descended_ = 0;
};

}  // namespace

Proposal solve_curved(const Problem& problem, const Vector& guess, const WarmStart* warm,
                      const Context& context) {
  return Curved(problem, context).run(guess, warm);
}

}  // namespace ontonet
