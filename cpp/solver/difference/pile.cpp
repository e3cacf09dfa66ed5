// A pair that overlaps is parted on the side that suits a reference layout best, which makes it a
// difference row for the forest. The reference is the start or, for a deep pile, its spread.
// When rows contradict each other, the pair that is cheapest to turn takes another side. At the
// end each active pair tries another side, and keeps it if the cost falls.
#include "solver/difference/pile.hpp"

#include <optional>
#include <unordered_set>

#include "geometry/near_pairs.hpp"
#include "model/state.hpp"
#include "runtime/groups.hpp"
#include "runtime/random.hpp"
#include "solver/difference/jostle.hpp"
#include "solver/difference/sides.hpp"
#include "solver/options.hpp"
#include "solver/spread.hpp"

namespace ontonet {
namespace {

using namespace options::forest;

class Pile {
 public:
  // It gives up after `most_cycles` for each box.
  Pile(const Problem& problem, const Context& context, double most_cycles = kInfinity)
      : problem_(problem),
        most_cycles_(most_cycles * context.effort * (problem.size() + 50)),
        context_(context),
        axes_(std::min(problem.space, 3)),
        budget_(context,
                context.work(kWork + (problem.has_groups() ? kWorkEachWithPairs : kWorkEach) *
                                         (problem.size() + std::ssize(problem.terms)))),
        forest_(problem.mobility, budget_),
        sides_(problem),
        waiting_(problem.size()),
        rows_(problem.size(), [&](auto&& add) {
          for (int index = 0; index < std::ssize(problem.terms); ++index) {
            scaled_ |= problem.terms[index].nx != 1;
            for (int bound : {kLowerBound, kUpperBound}) {
              if (std::isinf(bound == kLowerBound ? problem.terms[index].lower
                                                  : problem.terms[index].upper))
                continue;
              const Row row{bound_link(problem, index, bound), target_of(problem.terms[index])};
              if (row.link.plus != kNone) add(object_of(row.link.plus), row);
              if (row.link.minus != kNone) add(object_of(row.link.minus), row);
            }
          }
        }) {}

  Proposal run(const WarmStart* warm) {
    if (warm) {
      sides_.reference = warm->guess;
      restart(warm->memory.pushes);
    }
    if (!warm || !problem_.has_groups()) wake_all(), enforce_rows(), offer_bound();
    if (problem_.has_groups()) {
      if (!warm) sides_.reference = layout();
      strict_ = is_deep(State(problem_, sides_.reference), list_pairs(sides_.reference));
      if (strict_) {
        near_ = NearPairs(kSkin), neighbours_ = {};
        list_pairs(sides_.reference = spread(problem_, sides_.reference, context_));
      }
      wake_all();
      separate();
    }
    return finish(warm);
  }

  Proposal run_from(const Vector& reference) {
    list_pairs(sides_.reference = reference);
    strict_ = true;
    wake_all();
    separate();
    return finish(nullptr);
  }

  bool is_clean() const { return given_up_.empty() && !budget_.exhausted(); }
  bool was_cut_short() const { return cycles_ > most_cycles_ && !refuted_; }
  // Whether the rules leave the pairs so little room that their sides were found by luck, or not.
  bool is_jammed() const {
    return !refuted_ && cycles_ > (is_clean() ? options::jostle::kJammed * problem_.size() : 0);
  }

 private:
  Proposal finish(const WarmStart* warm) {
    Proposal best = result();
    for (int pass = 0; pass < kFlipPasses && parted_ && is_clean(); ++pass) {
      const double before = forest_.cost();
      if (!try_flips(warm)) break;
      separate();
      if (!is_clean() || forest_.cost() > before) break;
      best = result();
    }
    if (problem_.has_groups()) best.memory.near = std::move(near_);
    if (warm && problem_.has_groups() && !parted_) offer_bound();
    best.evidence = std::move(evidence_), best.suspects = std::move(suspects_);
    return best;
  }

  struct Row {
    Link link;
    double target;
  };

  int object_of(int variable) const {
    return problem_.stride == 1 ? variable : variable / problem_.stride;
  }
  double position(int variable) const { return problem_.start[variable] + forest_.shift(variable); }
  Vector layout() const {
    return Vector::NullaryExpr(problem_.start.size(),
                               [&](Eigen::Index i) { return position(static_cast<int>(i)); });
  }
  Term term_of(const Link& link) const {
    return is_pair(link) ? sides_.term(link.a, link.b) : problem_.terms[link.a];
  }

  double target_of(const Term& term) const {
    const double a = problem_.start[problem_.variable(term.a, term.first)];
    return std::max(term.target(context_) / term.nx, kRounding * std::abs(a) / 4);
  }
  double in_term_units(const Link& link, double multiplier) const {
    if (is_pair(link)) return multiplier;
    return (link.b == kUpperBound ? -multiplier : multiplier) /
           (scaled_ ? problem_.terms[link.a].nx : 1);
  }

  // While no pair has a side, the multipliers are those of the terms alone.
  void offer_bound() {
    const std::size_t first = evidence_.multipliers.size();
    evidence_.multipliers.reserve(first + forest_.edges());
    for (int edge = 0; edge < forest_.edges(); ++edge) {
      const Link& link = forest_.link(edge);
      if (forest_.is_active(edge) && !is_pair(link) && forest_.multiplier(edge) > 0)
        evidence_.multipliers.push_back({in_term_units(link, forest_.multiplier(edge)), link.a});
    }
    evidence_.conclude(false, first);
  }

  Proposal result() const {
    Proposal proposal{layout()};
    proposal.memory.pushes.reserve(forest_.edges());
    for (int edge = 0; edge < forest_.edges(); ++edge) {
      if (!forest_.is_active(edge)) continue;
      const Link& link = forest_.link(edge);
      const double amount = in_term_units(link, forest_.multiplier(edge));
      proposal.memory.pushes.push_back(is_pair(link) ? Push{amount, kNone, link.a, link.b}
                                                     : Push{amount, link.a});
    }
    return proposal;
  }

  void restart(const std::vector<Push>& pushes) {
    std::vector<Link> guess;
    for (const Push& push : pushes) {
      if (push.index != kNone) {
        guess.push_back(
            bound_link(problem_, push.index, push.amount < 0 ? kUpperBound : kLowerBound));
      } else if (const Term pair = sides_.term(push.a, push.b); pair.a != kNone) {
        const Sides::Depths depth = sides_.depths(pair);
        const int side = Sides::shallowest(depth);
        if (std::abs(depth[side]) < kSkin) guess.push_back(sides_.link(pair, side)), parted_ = true;
      }
    }
    forest_.restart(guess);
  }

  // ---- Enforcing rows ----

  void wake(int object) {
    if (!std::exchange(waiting_[object], true)) queue_.push_back(object);
  }
  void wake_all() {
    for (int object = 0; object < problem_.size(); ++object) wake(object);
  }
  void wake_moved() {
    for (int variable : forest_.moved) wake(object_of(variable));
    if (trial_) trial_moved_.insert(trial_moved_.end(), forest_.moved.begin(), forest_.moved.end());
    forest_.moved.clear();
  }

  bool overlaps(int a, int b, double gap, double target) const {
    bool deep = true;
    for (int k = 0; k < axes_; ++k) {
      const double offset = position(problem_.variable(a, k)) - position(problem_.variable(b, k));
      deep &= sides_.need(a, b, gap, k) * (1 - 1e-14) - std::abs(offset) > target;
    }
    return deep;
  }

  bool is_broken(const Link& link, double target) const {
    return forest_.violation(link) > target + kDrift * (std::abs(forest_.shift(link.plus)) +
                                                        std::abs(forest_.shift(link.minus)));
  }

  // Enforces rows until none is violated. Small trees merge first, as a merge costs their sizes.
  // A trial fails on a cycle, or once it costs `ceiling`.
  bool enforce_rows(double ceiling = kInfinity) {
    const std::int64_t floor = trial_ ? std::max<std::int64_t>(budget_.left() - kTrialWork, 0) : 0;
    bool going = true;
    for (double cap = trial_ ? kInfinity : 8; !queue_.empty(); cap *= 1.5) {
      round_.swap(queue_), queue_.clear();
      for (int object : round_) {
        waiting_[object] = false;
        going &= budget_.spend(1);
        auto enforce = [&](const Link& link, double target) {
          if (!going || !is_broken(link, target) || is_given_up(link)) return;
          if (forest_.tree_size(link.plus) + forest_.tree_size(link.minus) > cap)
            return wake(object);
          parted_ |= is_pair(link);
          const bool held = forest_.enforce(link);
          if (!held && !trial_) break_cycle(link), wake(object);
          wake_moved();
          going = (held || !trial_) && forest_.cost() < ceiling && budget_.left() >= floor;
        };
        // The worst row first: the others then seldom need to be let go again.
        const Row* worst = nullptr;
        for (double most = 0; const Row& row : rows_[object]) {
          if (const double miss = forest_.violation(row.link);
              miss > most && is_broken(row.link, row.target))
            most = miss, worst = &row;
        }
        if (worst) {
          enforce(worst->link, worst->target);
          for (const auto& [link, target] : rows_[object]) enforce(link, target);
        }
        if (neighbours_.size() == 0) continue;
        for (int other : neighbours_[object]) {
          if (!going || (!strict_ && !overlaps(object, other, problem_.widest_gap, 0))) continue;
          const Term pair = sides_.term(std::min(object, other), std::max(object, other));
          if (pair.a == kNone) continue;
          const Sides::Depths depth = sides_.depths(pair);
          const bool flipped = trial_ && trial_->a == pair.a && trial_->b == pair.b;
          const int side = Sides::shallowest(depth, flipped ? sides_.side_of(*trial_) : kNone);
          const bool binding = strict_ && depth[side] < kInfinity && !is_clear_for_good(pair);
          const double target = pair.target(context_);
          if (binding || overlaps(pair.a, pair.b, pair.lower, target))
            enforce(sides_.link(pair, side),
                    target + kRounding *
                                 std::abs(problem_.start[problem_.variable(object, side / 2)]) / 2);
        }
      }
    }
    return going;
  }

  // Apart on an axis that neither can leave.
  bool is_clear_for_good(const Term& pair) const {
    for (int k = 0; k < axes_; ++k) {
      const int a = problem_.variable(pair.a, k), b = problem_.variable(pair.b, k);
      const double clearance = std::abs(problem_.start[a] - problem_.start[b]) -
                               sides_.need(pair.a, pair.b, pair.lower, k);
      if (problem_.mobility[a] + problem_.mobility[b] == 0 && clearance >= -pair.target(context_))
        return true;
    }
    return false;
  }

  // ---- Cycles ----

  static std::uint64_t identity(const Link& link) {
    return static_cast<std::uint64_t>(link.a) << 32 | static_cast<std::uint32_t>(link.b);
  }
  bool is_given_up(const Link& link) const {
    return !given_up_.empty() && given_up_.contains(identity(link));
  }

  void break_cycle(const Link& entering) {
    std::vector<std::pair<Link, int>> cycle{{entering, kNone}};
    for (int edge : forest_.cycle()) cycle.emplace_back(forest_.link(edge), edge);
    strict_ = false;  // walls leave no room for rows that no overlap calls for

    const std::pair<Link, int>* cheapest = nullptr;
    double least = kInfinity;
    bool has_pairs = false;
    for (const auto& member : cycle) {
      if (!is_pair(member.first)) continue;
      has_pairs = true;
      const Sides::Depths depth = sides_.depths(term_of(member.first));
      const int side = sides_.side_of(member.first);
      const double rise = depth[Sides::shallowest(depth, side)] - depth[side];
      if (rise < least && depth[side] < kMostStrikes) least = rise, cheapest = &member;
    }
    cycles_ += has_pairs, refuted_ |= !has_pairs;
    if (was_cut_short()) budget_.spend(budget_.left() + 1);
    if (cheapest) {
      const auto& [link, edge] = *cheapest;
      sides_.strikes[identity(link)][sides_.side_of(link)] +=
          std::max(least, 0.0) + 0.25 + 0.5 * random_.uniform();
      if (edge != kNone && forest_.is_active(edge)) forest_.release(edge);
      wake(link.a);
      return;
    }
    given_up_.insert(identity(entering));
    Core& core = suspects_.emplace_back();
    for (const auto& member : cycle) core.push_back(term_of(member.first));
    if (has_pairs) return;
    const std::size_t first = evidence_.multipliers.size();
    for (const auto& [link, edge] : cycle)
      evidence_.multipliers.push_back({in_term_units(link, 1), link.a});
    evidence_.conclude(true, first);
  }

  // ---- Neighbours ----

  // Lists the pairs that have come near at `at`, and returns them.
  std::span<const std::pair<int, int>> list_pairs(const Vector& at) {
    boxes_.resize(problem_.size());
    for (int object = 0; object < problem_.size(); ++object) {
      Vec3 centre = Vec3::Zero();
      for (int k = 0; k < axes_; ++k) centre[k] = at[problem_.variable(object, k)];
      const Vec3 half = sides_.halves[object].array() + problem_.widest_gap / 2;
      boxes_[object] = {centre - half, centre + half};
    }
    auto relevant = [&](int a, int b) { return problem_.is_kept_apart(a, b); };
    auto urgent = [&](int a, int b) {
      return relevant(a, b) && (neighbours_.size() == 0 || !std::ranges::count(neighbours_[a], b));
    };
    auto fresh = near_.update(boxes_, relevant, urgent, context_);
    budget_.spend((near_.overflowed() ? 200 : 4) * problem_.size());
    if (fresh.empty()) return fresh;
    neighbours_ = Groups<>(problem_.size(), [&](auto&& add) {
      for (auto [a, b] : near_.pairs()) add(a, b), add(b, a);
    });
    return fresh;
  }

  // Enforces rows until no pair overlaps.
  void separate() {
    while (enforce_rows()) {
      for (auto [a, b] : list_pairs(layout())) {
        if (overlaps(a, b, problem_.widest_gap, 0) || near_.overflowed()) wake(a);
      }
      strict_ = false;
      if (queue_.empty()) return;
    }
  }

  // ---- Flips ----

  bool has_strayed(int variable) const {
    const int axis = variable % problem_.stride;
    if (axis >= axes_) return false;
    const Bounds& room = near_.room(object_of(variable));
    const double inset = (1 - 2 * kSkin) * sides_.halves[object_of(variable)][axis];
    return position(variable) - inset < room.lower[axis] ||
           position(variable) + inset > room.upper[axis];
  }

  // After a warm start, only pairs that have moved since can gain.
  bool try_flips(const WarmStart* warm) {
    sides_.reference = layout();
    sides_.strikes.clear();
    bool improved = false;
    for (int edge = 0; edge < forest_.edges() && !budget_.exhausted(); ++edge) {
      const Link link = forest_.link(edge);
      if (!forest_.is_active(edge) || !is_pair(link)) continue;
      const int node = link.plus == kNone ? link.minus : link.plus;
      const Term pair = term_of(link);
      if (warm && std::abs(position(node) - warm->earlier[node]) <= pair.tolerance) continue;
      const Sides::Depths depth = sides_.depths(pair);
      const int other = Sides::shallowest(depth, sides_.side_of(link));
      const double mobility =
          problem_.mobility[node] +
          (link.plus == kNone || link.minus == kNone ? 0 : problem_.mobility[link.minus]);
      const double pushed = forest_.multiplier(edge) * mobility;
      if (!(depth[other] * sides_.need(pair.a, pair.b, pair.lower, other / 2) <
            kHopeful * pushed) ||
          forest_.tree_size(node) > kTrialWork / 4)
        continue;

      const double ceiling = forest_.cost() - 1e-6 * pushed * forest_.multiplier(edge);
      trial_ = link;
      forest_.begin_trial();
      forest_.release(edge);
      wake(link.a), wake_moved();
      // A box that leaves its neighbours behind may land on others.
      const bool better = enforce_rows(ceiling) && forest_.cost() < ceiling &&
                          std::ranges::none_of(trial_moved_, [&](int v) { return has_strayed(v); });
      forest_.end_trial(better);
      for (int variable : trial_moved_) sides_.reference[variable] = position(variable);
      trial_.reset(), trial_moved_.clear();
      improved |= better;
    }
    return improved;
  }

  const Problem& problem_;
  double most_cycles_;
  const Context& context_;
  int axes_;
  Budget budget_;
  Forest forest_;
  Sides sides_;
  std::vector<char> waiting_;
  bool scaled_ = false;  // some term is not a plain difference
  Groups<Row> rows_;     // by object
  std::vector<int> queue_, round_;

  NearPairs near_{kSkin};
  std::vector<Bounds> boxes_;
  Groups<> neighbours_;
  bool strict_ = false;  // neighbours keep their sides even when they do not overlap
  bool parted_ = false;  // some pair was given a side, so nearest is not proved

  int cycles_ = 0;        // through some pair
  bool refuted_ = false;  // by a cycle through none

  Random random_{0};
  std::unordered_set<std::uint64_t> given_up_;
  std::vector<Core> suspects_;
  Evidence evidence_;

  std::optional<Link> trial_;  // the row being flipped
  std::vector<int> trial_moved_;
};

}  // namespace

Proposal solve_pile(const Job& job) {
  const auto& [problem, context] = std::tie(job.problem, job.context);
  Pile pile(problem, context, options::jostle::kHopeless);
  Proposal best = pile.run(job.warm);
  if (!pile.was_cut_short() && (!pile.is_jammed() || (job.warm && pile.is_clean()))) return best;
  Jostle jostle(problem, context);
  for (int layout = 0; layout < options::jostle::kMostLayouts; ++layout) {
    const Vector reference = jostle.next();
    if (reference.size() == 0) break;
    Pile packed(problem, context, 1);
    Proposal found = packed.run_from(reference);
    if (!packed.is_clean()) continue;
    if (pile.is_clean() && problem.cost_of_moves(best.x) <= problem.cost_of_moves(found.x)) break;
    found.evidence = std::move(best.evidence);
    return found;
  }
  return pile.was_cut_short() ? Pile(problem, context).run(job.warm) : best;
}

Proposal settle_pile(const Job& job) { return Pile(job.problem, job.context).run_from(*job.guess); }

}  // namespace ontonet
