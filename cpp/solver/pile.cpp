// A pair that overlaps is parted on the side that suits a reference layout best, which makes it a
// difference row for the forest. Three things improve on those sides:
//   growth: deep piles start with small boxes, and each step's answer is the next one's reference;
//   cycles: when rows contradict each other, the pair that is cheapest to turn takes another side;
//   flips:  at the end, each loaded pair tries another side, and keeps it if the cost falls.
#include "solver/pile.hpp"

#include <array>
#include <unordered_map>
#include <unordered_set>

#include "constraints/state.hpp"
#include "runtime/groups.hpp"
#include "runtime/random.hpp"
#include "solver/forest.hpp"

namespace ontonet {
double knob(const char*, double);
namespace {
const bool kTrace=getenv("TRACE"); const double kNorm=knob("NORM",0), kRep=knob("REP",0);

const double kSkin = knob("SK",0.25);          // of a box's size: how far it may move on one neighbour list
const double kLightPile = knob("LP",1.0);      // overlapping pairs per box that need no growth
const double kGrowth = knob("GW",1.15);        // at each step
constexpr double kSmallestScale = 0.02;
constexpr int kFlipsPerSide = 12;       // before a cycle is given up
const double kHopeful = knob("HO",2);          // a flip is tried if its depth is under this many loads
const std::int64_t kTrialWork = knob("TW",600);
const int kFlipPasses = knob("FP",2);

// Side 2k has a above b on axis k, and side 2k + 1 has it below.
using Sides = std::array<double, 6>;

// A Link's a and b are two objects (a < b), or a term's index and one of these.
constexpr int kLowerBound = -1, kUpperBound = -2;

class Pile {
 public:
  Pile(const Problem& problem, const Context& context)
      : problem_(problem), context_(context), axes_(std::min(problem.space, 3)),
        budget_(context, 2'000'000 + 20'000 * std::int64_t{problem.size()} + 200 * std::ssize(problem.terms)),
        forest_(problem.mobility, budget_), waiting_(problem.size()) {
    rules_ = Groups<Rule>(problem.size(), [&](auto&& add) {
      for (int index = 0; index < std::ssize(problem.terms); ++index) {
        const Term& term = problem.terms[index];
        for (int bound : {kLowerBound, kUpperBound}) {
          const Link link = rule_link(index, bound);
          if (link.gap == -kInfinity || link.plus == link.minus) continue;
          // Only a fall of `plus` or a rise of `minus` can break the row.
          const Rule rule{link, term.target(context)};
          if (link.plus != kNone) add(link.plus / problem.stride, rule);
          if (link.minus != kNone) add(link.minus / problem.stride, rule);
        }
      }
    });
  }

  Attempt run(const WarmStart* warm) {
    if (warm && problem_.spaced()) {
      measure_boxes();
      reference_ = warm->guess;
      restart(warm->loads);
      separate();
    } else {
      if (warm) restart(warm->loads);
      wake_all();
      settle();
      if (problem_.spaced()) measure_boxes(), grow();
    }
    for (int pass = 0; pass < kFlipPasses && parted_ && cores_.empty() && try_flips(); ++pass) separate();

    Attempt attempt{parted_ ? Status::feasible : Status::optimal, layout(), std::move(cores_)};
    if (!attempt.cores.empty() || budget_.exhausted()) attempt.status = proved_ ? Status::infeasible : Status::unknown;
    for (int edge = 0; edge < forest_.edges(); ++edge) {
      if (!forest_.is_active(edge)) continue;
      const Link& link = forest_.link(edge);
      const double load = forest_.load(edge);
      attempt.loads.push_back({term_of(link), link.b == kUpperBound ? -load : load, link.b < 0 ? link.a : kNone});
    }
    return attempt;
  }

 private:
  struct Rule {
    Link link;
    double target;
  };

  // ---- Rows ----

  int node(int variable) const { return problem_.mobility[variable] > 0 ? variable : kNone; }
  double position(int variable) const { return problem_.start[variable] + forest_.shift(variable); }

  Vector layout() const {
    return Vector::NullaryExpr(problem_.start.size(), [&](Eigen::Index i) { return position(static_cast<int>(i)); });
  }

  Link rule_link(int index, int bound) const {
    const Term& term = problem_.terms[index];
    const int plus = problem_.variable(term.a, term.first), minus = problem_.variable(term.b, term.second);
    const double value = problem_.start[plus] - (term.b == kNone ? 0 : problem_.start[minus]);
    const int other = term.b == kNone ? kNone : node(minus);
    if (bound == kLowerBound) return {node(plus), other, term.lower - value, index, bound};
    return {other, node(plus), value - term.upper, index, bound};
  }

  // The strictest term that the spacings put on a pair; its `a` is kNone if there is none.
  Term pair_term(int a, int b) const {
    Term strictest;
    problem_.for_each_pair_term(a, b, [&](const Term& term) {
      if (term.lower > strictest.lower) strictest = term;
    });
    return strictest;
  }
  Term term_of(const Link& link) const { return link.b < 0 ? problem_.terms[link.a] : pair_term(link.a, link.b); }

  double need(int a, int b, double gap, int axis) const { return scale_ * (halves_[a][axis] + halves_[b][axis] + gap); }

  Link side_link(int a, int b, double gap, int side) const {
    int plus = problem_.variable(a, side / 2), minus = problem_.variable(b, side / 2);
    if (side & 1) std::swap(plus, minus);
    return {node(plus), node(minus), need(a, b, gap, side / 2) - problem_.start[plus] + problem_.start[minus], a, b};
  }

  int side_of(const Link& link) const {
    const bool plus = link.plus != kNone;
    const int variable = plus ? link.plus : link.minus;
    return 2 * (variable % problem_.stride) + ((variable / problem_.stride == link.a) != plus);
  }

  // How deep each side is in the reference layout, plus what cycles have held against it.
  Sides depths(int a, int b, double gap) const {
    Sides depth;
    depth.fill(kInfinity);
    const auto strikes = strikes_.empty() ? strikes_.end() : strikes_.find(pair_key(a, b));
    for (int side = 0; side < 2 * axes_; ++side) {
      const int one = problem_.variable(a, side / 2), other = problem_.variable(b, side / 2);
      if (node(one) == kNone && node(other) == kNone) continue;
      const double room = need(a, b, gap, side / 2), offset = reference_[one] - reference_[other];
      depth[side] = room - (side & 1 ? -offset : offset);
      if (kNorm>0) depth[side] *= std::pow(need(a,b,gap,0)/room, kNorm);
      if (strikes != strikes_.end()) depth[side] += strikes->second[side];
    }
    return depth;
  }

  static int shallowest(const Sides& depth, int but = kNone) {
    int best = but == 0;
    for (int side = 0; side < 6; ++side) best = side != but && depth[side] < depth[best] ? side : best;
    return best;
  }

  // ---- Settling ----

  void wake(int object) {
    if (!std::exchange(waiting_[object], true)) queue_.push_back(object);
  }
  void wake_all() {
    for (int object = 0; object < problem_.size(); ++object) wake(object);
  }
  void wake_moved() {
    for (int variable : forest_.moved) wake(problem_.stride == 1 ? variable : variable / problem_.stride);
    if (in_trial_) trial_moved_.insert(trial_moved_.end(), forest_.moved.begin(), forest_.moved.end());
    forest_.moved.clear();
  }

  // Enforces rows until none is violated. Small trees merge first, as a merge costs their sizes.
  // A trial fails on a cycle, or once it costs `ceiling`.
  bool settle(double ceiling = kInfinity) {
    const std::int64_t floor = in_trial_ ? budget_.left() - kTrialWork : 0;
    bool going = true;
    auto enforce = [&](int object, const Link& link, double cap) {
      if (forest_.tree_size(link.plus) + forest_.tree_size(link.minus) > cap) return wake(object);
      if (!forest_.enforce(link)) {
        if (in_trial_) going = false;
        if (!in_trial_) break_cycle(link), wake(object);
      }
      wake_moved();
      going &= forest_.cost() < ceiling && budget_.left() >= floor;
    };
    for (double cap = in_trial_ ? kInfinity : 8; !queue_.empty(); cap *= 1.5) {
      round_.swap(queue_), queue_.clear();
      for (int object : round_) {
        waiting_[object] = false;
        going &= budget_.spend(1);
        for (const auto& [link, target] : rules_[object]) {
          if (going && forest_.violation(link) > target && !is_given_up(link)) enforce(object, link, cap);
        }
        if (neighbours_.size() == 0) continue;
        for (int other : neighbours_[object]) {
          if (!going || !overlaps(object, other, problem_.shared->widest_gap, 0)) continue;
          const auto [a, b] = std::minmax(object, other);
          const Term term = pair_term(a, b);
          if (term.a == kNone || !overlaps(a, b, term.lower, term.target(context_))) continue;
          const Link link = side_link(a, b, term.lower, shallowest(depths(a, b, term.lower), pair_key(a, b) == trial_pair_ ? trial_side_ : kNone));
          if (!is_given_up(link)) parted_ = true, enforce(object, link, cap);
        }
      }
    }
    return going;
  }

  bool overlaps(int a, int b, double gap, double target) const {
    for (int k = 0; k < axes_; ++k) {
      const double offset = position(problem_.variable(a, k)) - position(problem_.variable(b, k));
      if (need(a, b, gap, k) - std::abs(offset) <= target + 1e-12 * halves_[a][k]) return false;
    }
    return true;
  }

  // ---- Cycles ----

  static std::uint64_t identity(const Link& link) {
    return static_cast<std::uint64_t>(link.a) << 32 | static_cast<std::uint32_t>(link.b);
  }
  bool is_given_up(const Link& link) const { return !given_up_.empty() && given_up_.contains(identity(link)); }

  void break_cycle(const Link& entering) {
    std::vector<std::pair<Link, int>> cycle{{entering, kNone}};
    for (int edge : forest_.cycle()) cycle.emplace_back(forest_.link(edge), edge);

    const std::pair<Link, int>* cheapest = nullptr;
    double least = kInfinity;
    bool rules_only = true;
    for (const auto& member : cycle) {
      const Link& link = member.first;
      if (link.b < 0) continue;
      rules_only = false;
      const Sides depth = depths(link.a, link.b, term_of(link).lower);
      const int side = side_of(link);
      const double rise = depth[shallowest(depth, side)] - depth[side];
      if (rise < least && flips_[pair_key(link.a, link.b)] < kFlipsPerSide * 2 * axes_) least = rise, cheapest = &member;
    }
    if (cheapest) {
      const auto& [link, edge] = *cheapest;
      const double size = std::min(problem_.bodies[link.a].size, problem_.bodies[link.b].size);
      strikes_[pair_key(link.a, link.b)][side_of(link)] += std::max(least, 0.0) + scale_ * size * (0.25 + 0.5 * random_.uniform());
      ++flips_[pair_key(link.a, link.b)];
      if (edge != kNone && forest_.is_active(edge)) forest_.release(edge);
      wake(link.a);
      return;
    }
    given_up_.insert(identity(entering));
    proved_ |= rules_only;
    Core& core = cores_.emplace_back();
    for (const auto& member : cycle) core.push_back(term_of(member.first));
  }

  // ---- Boxes ----

  void measure_boxes() {
    halves_.reserve(problem_.size());
    for (const Body& body : problem_.bodies) halves_.push_back(upright_half(body, body.right));
  }

  Neighbours find(const Vector& at, double skin) {
    std::vector<Bounds> boxes(problem_.size());
    for (int object = 0; object < problem_.size(); ++object) {
      Vec3 centre = Vec3::Zero();
      for (int k = 0; k < axes_; ++k) centre[k] = at[problem_.variable(object, k)];
      const Vec3 half = scale_ * (halves_[object].array() + problem_.shared->widest_gap / 2 + skin * problem_.bodies[object].size);
      boxes[object] = {centre - half, centre + half};
    }
    budget_.spend(10 * problem_.size());
    return find_neighbours(boxes, [&](int a, int b) {
      if (skin > 0) return !problem_.bodies[a].fixed || !problem_.bodies[b].fixed;
      const Term term = pair_term(a, b);
      return term.a != kNone && !problem_.is_constant(term) && overlaps(a, b, term.lower, term.target(context_)) &&
             !given_up_.contains(pair_key(a, b));
    }, context_);
  }

  void list_neighbours(const Neighbours& near) {
    neighbours_ = Groups<>(problem_.size(), [&](auto&& add) {
      for (auto [a, b] : near.pairs) add(a, b), add(b, a);
    });
  }

  // Settles until no pair overlaps. The list grows by the pairs that it missed.
  void separate() {
    if (near_.pairs.empty()) {
      list_neighbours(near_ = find(reference_, kSkin));
      wake_all();
    }
    while (settle()) {
      const Neighbours missed = find(layout(), 0);
      if (missed.pairs.empty()) return;
      near_.pairs.insert(near_.pairs.end(), missed.pairs.begin(), missed.pairs.end());
      list_neighbours(near_);
      for (auto [a, b] : missed.pairs) wake(a);
    }
  }

  // The size of the boxes, as a share of the full one, at which the pile is light.
  double first_scale() {
    for (;; scale_ /= kGrowth * kGrowth) {
      near_ = find(reference_, kSkin);
      const auto meeting = std::ranges::count_if(near_.pairs, [&](auto pair) { return overlaps(pair.first, pair.second, problem_.shared->widest_gap, 0); });
      if (scale_ < kSmallestScale || (near_.complete && meeting <= kLightPile * problem_.size())) return scale_;
    }
  }

  void grow() {
    reference_ = layout();
    // A nudge tells coincident boxes which way to part.
    for (int object = 0; object < problem_.size(); ++object) {
      Random random(problem_.bodies[object].id);
      for (int k = 0; k < axes_; ++k) reference_[problem_.variable(object, k)] += 1e-6 * halves_[object][k] * random.centred();
    }
    first_scale();
    list_neighbours(near_);
    wake_all();
    for (separate(); scale_ < 1 && !budget_.exhausted();) {
      if (kTrace) printf("scale %.3f cost %.4g pairs %zu budget %ld\n", scale_, forest_.cost(), near_.pairs.size(), budget_.left());
      scale_ = scale_ * kGrowth > 0.99 ? 1 : scale_ * kGrowth;
      reference_ = layout();
      std::vector<Link> guess;
      for (int edge = 0; edge < forest_.edges(); ++edge) {
        if (!forest_.is_active(edge)) continue;
        const Link& link = forest_.link(edge);
        guess.push_back(link.b < 0 ? link : best_link(link.a, link.b));
        if (link.b >= 0 && side_of(guess.back()) != side_of(link)) guess.pop_back();
      }
      forest_.restart(guess);
      near_ = {};
      separate();
    }
  }

  Link best_link(int a, int b) const {
    const double gap = pair_term(a, b).lower;
    return side_link(a, b, gap, shallowest(depths(a, b, gap)));
  }

  void restart(const std::vector<Load>& loads) {
    std::vector<Link> guess;
    for (const auto& [term, amount, index] : loads) {
      const auto [a, b] = std::minmax(term.a, term.b);
      if (index != kNone) {
        guess.push_back(rule_link(index, amount < 0 ? kUpperBound : kLowerBound));
      } else if (problem_.spaced() && pair_term(a, b).a != kNone) {
        const double gap = pair_term(a, b).lower;
        const Sides depth = depths(a, b, gap);
        // Only pairs that still nearly touch are still contacts.
        if (depth[shallowest(depth)] > -kSkin * problem_.bodies[a].size) guess.push_back(best_link(a, b)), parted_ = true;
      }
    }
    std::erase_if(guess, [](const Link& link) { return link.gap == -kInfinity; });
    forest_.restart(guess);
  }

  // ---- Flips ----

  bool try_flips() {
    reference_ = layout();
    strikes_.clear();
    bool improved = false;
    for (int edge = 0; edge < forest_.edges() && !budget_.exhausted(); ++edge) {
      const Link link = forest_.link(edge);
      if (!forest_.is_active(edge) || link.b < 0) continue;
      const Sides depth = depths(link.a, link.b, term_of(link).lower);
      const int side = side_of(link);
      const double mobility = (link.plus == kNone ? 0 : problem_.mobility[link.plus]) + (link.minus == kNone ? 0 : problem_.mobility[link.minus]);
      if (depth[shallowest(depth, side)] >= kHopeful * forest_.load(edge) * mobility) continue;
      if (forest_.tree_size(link.plus) > kTrialWork / 4) continue;

      const double before = forest_.cost(), least_gain = 1e-6 * square(forest_.load(edge)) * mobility;
      in_trial_ = true, trial_pair_ = pair_key(link.a, link.b), trial_side_ = side;
      forest_.begin_trial();
      forest_.release(edge);
      wake(link.a), wake_moved();
      const bool better = settle(before - least_gain) && forest_.cost() < before - least_gain;
      forest_.end_trial(better);
      for (int variable : trial_moved_) reference_[variable] = position(variable);
      in_trial_ = false, trial_pair_ = 0, trial_moved_.clear();
      improved |= better;
    }
    return improved;
  }

  const Problem& problem_;
  const Context& context_;
  int axes_;
  Budget budget_;
  Forest forest_;
  Groups<Rule> rules_;  // by object
  std::vector<char> waiting_;
  std::vector<int> queue_, round_;

  std::vector<Vec3> halves_;
  double scale_ = 1;
  Vector reference_;
  Neighbours near_;
  Groups<> neighbours_;
  bool parted_ = false;  // some pair was given a side, so nearest is not proved

  Random random_{0};
  std::unordered_map<std::uint64_t, Sides> strikes_;
  std::unordered_map<std::uint64_t, int> flips_;
  std::unordered_set<std::uint64_t> given_up_;
  std::vector<Core> cores_;
  bool proved_ = false;

  bool in_trial_ = false;
  std::uint64_t trial_pair_ = 0;
  int trial_side_ = kNone;
  std::vector<int> trial_moved_;
};

}  // namespace

Attempt solve_pile(const Problem& problem, const WarmStart* warm, const Context& context) {
  return Pile(problem, context).run(warm);
}

}  // namespace ontonet
