#include "solver/local/local.hpp"

#include <map>

#include "runtime/groups.hpp"
#include "solver/local/descent.hpp"
#include "solver/local/escape.hpp"
#include "solver/local/picks.hpp"
#include "solver/local/working_copy.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using namespace options::local;
using namespace options::escape;

// The violated terms, in groups that share no movable object, each with its deepest term first.
std::vector<Core> strained(const Problem& problem, const Audit& found) {
  std::vector<Violation> broken = found.violations;
  std::erase_if(broken, [](const Violation& v) { return v.term.soft(); });
  std::ranges::stable_sort(broken, std::greater{}, &Violation::amount);
  Components groups(problem.size());
  std::vector<int> anchors;
  std::vector<bool> listed(problem.terms.size());
  for (const auto& [term, amount, index] : broken) {
    int anchor = kNone;
    problem.for_each_object(term, [&](int object) {
      if (!problem.bodies[object].fixed)
        groups.join(anchor == kNone ? anchor = object : anchor, object);
    });
    anchors.push_back(anchor == kNone ? term.a : anchor);
    if (index != kNone) listed[index] = true;
  }
  std::map<int, std::size_t> places;
  std::vector<Core> cores;
  for (std::size_t k = 0; k < broken.size(); ++k) {
    const auto [place, fresh] = places.emplace(groups.root(anchors[k]), cores.size());
    if (fresh) cores.emplace_back();
    cores[place->second].push_back(broken[k].term);
  }
  // A choice that holds, such as a quarter turn, may still be what blocks the others.
  for (std::size_t index = 0; index < listed.size(); ++index) {
    const Term& term = problem.terms[index];
    if (listed[index] || term.soft() || (term.kind != Kind::choice && term.kind != Kind::heading))
      continue;
    if (const auto place = places.find(groups.root(term.a)); place != places.end())
      cores[place->second].push_back(term);
  }
  return cores;
}

class Local {
 public:
  explicit Local(const Job& job)
      : job_(job),
        context_(job.context),
        copy_(needs_working_copy(job.problem) ? std::optional(working_copy(job.problem, context_))
                                              : std::nullopt),
        problem_(copy_ ? *copy_ : job.problem),
        size_(static_cast<double>(problem_.start.size() + std::ssize(problem_.terms) +
                                  std::ssize(problem_.entries))),
        budget_(context_, context_.work(kEscapeWork + kEscapeWorkEach * size_)) {}

  Proposal descend_from_guess() {
    const WarmStart* warm = job_.warm;
    State state(problem_, warm ? warm->guess : (job_.guess ? *job_.guess : problem_.start));
    enter_domain(state);
    // Turning first keeps a local solve from dragging an object round its target.
    for (const Term& term : problem_.turning() ? problem_.terms : std::span<const Term>()) {
      if (!term.soft()) turn_to_obey(term, state);
    }
    Vector x = std::move(state.x);
    if (improve(x, warm || job_.guess ? From::guess : From::start, warm)) return finish();

    Audit found = least_violation(problem_, x, budget_);
    const bool patchy =
        problem_.size() > kPatchFrom && !problem_.has_groups() && !problem_.traits.convex;
    for (int round = 0; patchy && round < kWaysOut && !found.feasible; ++round) {
      Budget more(context_, context_.work(kEscapeWorkEach * size_));
      Vector way = x;
      escape_in_patches(problem_, way, found.violations, round, more, context_);
      Audit after = least_violation(problem_, way, more);
      if (after.worst < found.worst || after.violations.size() < found.violations.size())
        x = std::move(way), found = std::move(after);
    }
    if (!found.feasible) return fail(std::move(x));
    keep(x);
    if (descended_ < context_.work(kLongDescent)) polish(x);
    return finish();
  }

  Proposal settle_from_guess() {
    Vector x = *job_.guess;
    keep(x);
    polish(x);
    return finish();
  }

  // The first way out may be a long way round, so a few are compared.
  Proposal escape_from_guess() {
    const double stuck_cost = problem_.cost_of_moves(*job_.guess);
    for (int seed = 0; seed < kWaysOut; ++seed) {
      Vector way = *job_.guess;
      const auto rounds =
          std::min<std::int64_t>(context_.work(kRounds >> 2 * std::min(seed, 2)), 1 << 30);
      if (!escape(problem_, way, problem_.is_convex() ? 2 : static_cast<int>(rounds), seed, budget_,
                  context_)) {
        if (seed > 0) continue;
        return fail(std::move(way));
      }
      keep(way);
      polish(way);
      if (problem_.cost_of_moves(best_.x) < kNearEnough * stuck_cost || problem_.size() > kCompared)
        break;
    }
    return finish();
  }

 private:
  // A function may not be finite on the very bounds of its objects, so this steps inside them.
  void enter_domain(State& state) const {
    if (state.custom_values.size() == 0) return;
    auto is_finite = [&] {
      return std::ranges::none_of(problem_.terms,
                                  [&](const Term& t) { return std::isnan(violation(t, state)); });
    };
    const auto [lowest, highest] = problem_.hard_bounds();
    const Vector from = state.x;
    for (double share = 1e-3; share < 0.5 && !is_finite(); share *= 10) {
      for (int k = 0; k < from.size(); ++k) {
        const double size = problem_.bodies[k / problem_.stride].size;
        const double inset = share * std::min(highest[k] - lowest[k], size);
        if (problem_.mobility[k] > 0)
          state.x[k] = std::min(std::max(from[k], lowest[k] + inset), highest[k] - inset);
      }
      state.refresh();
    }
  }

  Audit least_violation(const Problem& problem, Vector& x, Budget& budget) const {
    Picks picks(problem);
    State relaxed(picks.flatten(x), x);
    relax(relaxed, problem.size() > kJam ? kJamPatience : kStallPatience, budget, context_);
    x = std::move(relaxed.x);
    return audit(State(problem, x), Scope::movable, context_);
  }

  void polish(Vector& x) {
    if (!improve(x, From::legal, nullptr) && escape(problem_, x, 0, 0, budget_, context_)) keep(x);
  }

  // A large network has a few knots, for which a descent would stiffen the whole, at great cost. If
  // it has more freedom than terms, a patch can give way alone, so that many terms are left to
  // patches.
  int count_spared() const {
    const Traits& traits = problem_.traits;
    const bool loose = traits.rigid && !traits.choices && !problem_.has_groups() &&
                       !problem_.callbacks && !problem_.turning() &&
                       std::ssize(problem_.terms) < (problem_.mobility.array() > 0).count();
    return loose && problem_.size() > kPatchFrom ? static_cast<int>(problem_.size() / kPatchObjects)
                                                 : 0;
  }

  // Descends, then again while some choice can pass to another option. False if the first fails.
  bool improve(Vector& x, From from, const WarmStart* warm) {
    Picks picks(problem_);
    for (int pass = 0; pass < kRepicks; ++pass, from = From::legal, warm = nullptr) {
      State state(picks.flatten(x), x);
      const std::int64_t units = context_.work(kWork + kWorkEach * size_);
      Budget budget(context_, units);
      Memory memory;
      const int spared = count_spared();
      bool converged = descend(state, from, warm, memory, budget, context_, spared);
      descended_ = units - budget.left();
      x = state.x;
      if (converged && spared > 0) converged = mend_in_patches(problem_, x, budget_, context_);
      // Pinned yaws and locked axes can leave a term that the descent had no means to mend.
      if (!converged ||
          (!problem_.traits.convex && (problem_.turning() || problem_.traits.choices) &&
           !audit(State(problem_, x), Scope::movable, context_).feasible))
        return pass > 0;
      std::erase_if(memory.pushes,
                    [&](const Push& push) { return push.index >= std::ssize(problem_.terms); });
      keep(x, std::move(memory));
      if (!problem_.traits.choices || !picks.find_untried(State(problem_, x), context_)) break;
    }
    return true;
  }

  void keep(const Vector& x, Memory memory = {}) {
    if (best_.x.size() == 0 ||
        total_cost(problem_, x, context_) <= total_cost(problem_, best_.x, context_))
      best_ = {.x = x, .memory = std::move(memory)};
  }

  Proposal fail(Vector x) const {
    auto suspects = strained(job_.problem, audit(State(job_.problem, x), Scope::movable, context_));
    return {.x = std::move(x), .suspects = std::move(suspects)};
  }

  // The working tolerances may be looser than the checker's.
  Proposal finish() {
    const Problem& given = job_.problem;
    for (int round = 0; copy_ && round < kLandings; ++round) {
      if (audit(State(given, best_.x), Scope::movable, context_).feasible) break;
      least_violation(working_copy(given, context_, &best_.x), best_.x, budget_);
    }
    if (given.is_convex()) offer_multipliers();
    return std::move(best_);
  }

  void offer_multipliers() {
    Evidence& evidence = best_.evidence;
    const State state(problem_, best_.x);
    for (const Push& push : best_.memory.pushes) {
      const Term& term = problem_.terms[push.index];
      evidence.multipliers.push_back(
          {push.amount, push.index, static_cast<int>(evidence.cuts.size())});
      if (term.round())
        evaluate(term, state, [&](int k, double) { evidence.cuts.push_back(state.x[k]); });
    }
    evidence.conclude(false);
  }

  const Job& job_;
  const Context& context_;
  const std::optional<Problem> copy_;
  const Problem& problem_;
  const double size_;
  Budget budget_;
  Proposal best_;
  std::int64_t descended_ = 0;
};

}  // namespace

Proposal solve_locally(const Job& job) { return Local(job).descend_from_guess(); }

Proposal settle_locally(const Job& job) { return Local(job).settle_from_guess(); }

Proposal escape_dead_end(const Job& job) { return Local(job).escape_from_guess(); }

}  // namespace ontonet
