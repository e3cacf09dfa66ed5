// Depth-first branch and bound. A node solves the QP of the terms chosen so far, then branches on
// the violated choice that is dearest to mend. Convex curved terms enter by their tangents.
//
// Every closed node leaves its argument in the evidence, and returns the decisions that this rests
// on, one bit per depth. If the last decision is not among them, the argument serves for its parent
// too, and the other alternatives are skipped (backjumping).
#include "solver/search/search.hpp"

#include "model/alternatives.hpp"
#include "proof/legality.hpp"
#include "solver/convex/active_set.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using namespace options::search;

using Levels = std::uint64_t;
constexpr int kSharedLevel = 63;  // deeper decisions share the last bit, and never jump

enum class Goal { nearest, any };

// A term in force at the current node. Its index is its slot in the evidence.
struct Item {
  Term term;
  Levels levels;
};

// Two objects that a group may cover. They are clear if their offset exceeds `extent` anywhere.
struct Couple {
  int a, b;
  Vec3 extent;
};

struct Branch {
  Item item;
  Either either;
  double rise;
};

struct Closed {
  Levels levels;
  int node;
};

class Search {
 public:
  Search(const Problem& problem, Goal goal, Budget& budget, const Context& context)
      : problem_(problem),
        goal_(goal),
        budget_(budget),
        context_(context),
        state_(problem, problem.start),
        pins_(state_),
        set_(problem, state_.x) {
    items_.reserve(problem.terms.size() + 32), alternatives_.reserve(64), decided_.reserve(16);
    evidence_.multipliers.reserve(48), evidence_.nodes.reserve(16), evidence_.eithers.reserve(16);
    for (const Term& term : problem.terms) items_.push_back({term, 0});
    if (problem.has_groups()) list_couples();
  }

  Proposal run() {
    const int root = explore(0).node;
    const bool finished = !budget_.exhausted() && evidence_.multipliers.size() < kMostMultipliers;
    if (goal_ == Goal::nearest || best_.size() == 0)
      evidence_.roots = {finished ? root : first_node_};
    // Its first sides are no guide for another method, unless they make a legal state.
    if (!finished && !problem_.traits.searchable && best_.size() > 0 &&
        !audit(State(problem_, best_), Scope::movable, context_).feasible)
      best_ = {};
    return {std::move(best_), std::move(evidence_)};
  }

 private:
  void list_couples() {
    std::vector<Vec3> halves;
    halves.reserve(problem_.size()), couples_.reserve(problem_.size() * problem_.size() / 2);
    for (const Body& body : problem_.bodies) {
      Vec3& half = halves.emplace_back(upright_half(body, body.right));
      if (body.turns) half.head<2>().setConstant(body.arm + body.radius);
    }
    for (int a = 0; a < problem_.size(); ++a) {
      for (int b = a + 1; b < problem_.size(); ++b) {
        const Body &one = problem_.bodies[a], &other = problem_.bodies[b];
        if ((one.fixed && other.fixed) || !(one.box || other.box)) continue;
        Vec3 extent = (halves[a] + halves[b]).array() + problem_.widest_gap;
        for (int k = problem_.space; k < 3; ++k) extent[k] = kInfinity;
        couples_.push_back({a, b, extent});
      }
    }
  }

  // ---- Arguments ----

  template <class Element>
  static Range append(std::vector<Element>& all, std::span<const Element> more) {
    all.insert(all.end(), more.begin(), more.end());
    return {static_cast<int>(all.size() - more.size()), static_cast<int>(more.size())};
  }

  // The rows' multipliers, and the decisions that they rest on.
  Range record(std::span<const ActiveSet::Row> rows, Levels& levels) {
    auto& all = evidence_.multipliers;
    const auto first = static_cast<int>(all.size());
    for (const auto& row : rows) {
      levels |= row.levels;
      if (all.size() < kMostMultipliers)
        all.push_back({row.multiplier * row.scale, row.slot, row.cut});
    }
    return {first, static_cast<int>(all.size()) - first};
  }

  Closed close(const Node& node, Levels levels) {
    if (evidence_.multipliers.size() < kMostMultipliers) evidence_.nodes.push_back(node);
    return {levels | pin_levels_, static_cast<int>(evidence_.nodes.size()) - 1};
  }

  Closed close_with(std::span<const ActiveSet::Row> rows, Node node = {}, Levels levels = 0) {
    node.multipliers = record(rows, levels);
    return close(node, levels);
  }

  // ---- One node ----

  bool beaten(double cost) const { return cost >= best_cost_ * (1 - kSameCost); }

  // A term of the problem that nothing can change is not the search's concern.
  bool is_met(const Term& term, int slot, double amount, double share = 0.5) const {
    return amount <= 0 || is_tolerable(term, amount, state_, context_, share) ||
           (slot < std::ssize(problem_.terms) && problem_.is_constant(term));
  }

  // Solves the node's QP, which may close the node.
  std::optional<Closed> solve_node() {
    for (bool changed = true; std::exchange(changed, false);) {
      if (!budget_.spend(1 + items_.size())) return close_with(set_.rows());
      for (int slot = 0; slot < static_cast<int>(items_.size()); ++slot) {
        const auto& [term, levels] = items_[slot];
        const bool curved =
            !term.straight() && term.kind != Kind::heading && term.kind != Kind::never;
        if (curved && (term.soft() || !term.round() || term.upper == kInfinity)) continue;
        if (pins_.open_object(term) != kNone) {
          if (pins_.take(term, set_.cost)) pin_levels_ |= levels, changed = true;
          continue;
        }
        const double value = value_of(term, state_);
        const double excess = curved ? value - term.upper : term.excess(value);
        if (excess <= 0 || is_met(term, slot, excess, curved ? kTangentShare : kStraightShare))
          continue;
        const double sense = !curved && value < term.lower ? 1 : -1;
        if (term.soft() && std::ranges::any_of(set_.rows(), [&](const auto& row) {
              return row.slot == slot && row.scale * sense > 0;
            }))
          continue;

        const int cut = curved ? static_cast<int>(evidence_.cuts.size()) : kNone;
        evaluate(term, state_, [&](int variable, double slope) {
          if (curved) evidence_.cuts.push_back(state_.x[variable]);
          if (!problem_.turning() || variable % problem_.stride < problem_.dim)
            set_.add_entry(variable, sense * slope);
        });
        if (!set_.add({term.softness, sense, levels, slot, cut}, excess, budget_))
          return close_with(set_.ray(), {.ray = true});
        if (beaten(set_.cost)) return close_with(set_.rows());
        changed = true;
      }
    }
    if (beaten(set_.cost)) return close_with(set_.rows());
    return std::nullopt;
  }

  bool is_decided(const Either& either) const {
    return std::ranges::any_of(decided_, [&](const Either& e) {
      return e.slot == either.slot && e.a == either.a && e.b == either.b && e.rule == either.rule;
    });
  }

  // An undecided choice that would pin the object's yaw.
  std::optional<Branch> turn_choice(int object) const {
    for (int slot = 0; slot < static_cast<int>(items_.size()); ++slot) {
      const Term& term = items_[slot].term;
      if (term.kind != Kind::choice || term.soft() || is_decided({slot})) continue;
      for (const Term& part : problem_.options_of(term)[0]) {
        if (part.kind == Kind::heading && part.a == object) return Branch{items_[slot], {slot}, 0};
      }
    }
    return std::nullopt;
  }

  // Finds the branch. Pairs that share no object are mended apart, so their rises add up to
  // `bound`; those go to `counted_`.
  std::optional<Branch> choose(double& bound, Levels& reasons) {
    std::optional<Branch> best;
    std::uint64_t taken = 0;
    counted_.clear();
    auto consider = [&](const Term& term, Levels levels, const Either& either) {
      const int open = pins_.open_object(term);
      if (open == kNone && !term.either()) return;
      if (is_met(term, either.slot, violation(term, state_)) || is_decided(either)) return;
      if (open != kNone) {
        if (!best) best = turn_choice(open);
        if (!best && pins_.is_open(term.b)) best = turn_choice(term.b);
        return;
      }
      double least = kInfinity;
      for_each_alternative(term, state_, pins_, context_,
                           [&](const Alternative& found) { least = std::min(least, found.rise); });
      budget_.spend(8);
      if (!best || least > best->rise) best = Branch{{term, levels}, either, least};
      const std::uint64_t objects =
          term.kind == Kind::apart ? 1ull << term.a % 64 | 1ull << term.b % 64 : 0;
      if (objects && !(taken & objects))
        taken |= objects, bound += least, reasons |= levels, counted_.push_back(either);
    };
    for (int slot = 0; slot < static_cast<int>(items_.size()); ++slot) {
      const auto& [term, levels] = items_[slot];
      if (term.kind != Kind::difference) consider(term, levels, {slot});
    }
    budget_.spend(couples_.size() / 4);
    for (const auto& [a, b, extent] : couples_) {
      if (((state_.centre(a) - state_.centre(b)).cwiseAbs() - extent).maxCoeff() >= 0) continue;
      problem_.for_each_pair_term(a, b, [&](Term term) {
        if (std::exchange(term.corner_a, 0) < 0) return;  // one term serves for both corners
        consider(term, 0, {kNone, a, b, term.rule});
      });
    }
    return best;
  }

  // ---- The tree ----

  Closed explore(int depth) {
    if (const auto closed = solve_node()) {
      if (depth == 0) first_node_ = closed->node;
      return *closed;
    }
    double bound = set_.cost;
    Levels reasons = 0;
    const std::optional<Branch> branch = choose(bound, reasons);
    if (!branch) best_ = state_.x, best_cost_ = goal_ == Goal::any ? 0 : set_.cost;
    if (!branch || depth == 0 || (best_cost_ < kInfinity && beaten(bound))) {
      const Closed closed = close_with(
          set_.rows(), {.eithers = append<Either>(evidence_.eithers, counted_)}, reasons);
      if (depth == 0) first_node_ = closed.node;
      if (!branch || depth > 0) return closed;
    }
    if (depth == kDeepest) budget_.spend(budget_.left() + 1);
    return split(*branch, depth);
  }

  Closed split(const Branch& branch, int depth) {
    const auto& [term, levels] = branch.item;
    const std::size_t first = alternatives_.size(), first_case = cases_.size();
    const std::size_t slots = items_.size(), pinned = pins_.count();
    for_each_alternative(term, state_, pins_, context_, [&](const Alternative& found) {
      if (found.rise == kInfinity) return;
      alternatives_.insert(
          std::ranges::upper_bound(alternatives_.begin() + first, alternatives_.end(), found.rise,
                                   {}, &Alternative::rise),
          found);
    });
    const Levels level = Levels{1} << std::min(depth, kSharedLevel), pin_levels = pin_levels_;
    const ActiveSet::Mark mark = set_.save();
    decided_.push_back(branch.either);

    Levels reasons = levels;
    std::optional<Closed> jump;
    Node node{.slot = static_cast<int>(slots)};
    for (std::size_t k = first; k < alternatives_.size() && !jump && !budget_.exhausted(); ++k) {
      const Alternative taken = alternatives_[k];
      if (beaten(mark.cost + taken.rise)) {
        node.multipliers = record(set_.saved_rows(mark), reasons);
        break;
      }
      if (k > first) set_.restore(mark);
      if (k > first && problem_.turning()) state_.refresh();
      const std::size_t before = items_.size();
      if (term.kind == Kind::apart) {
        items_.push_back({side_term(term, taken, true), levels | level});
      } else {
        for (const Term& part : problem_.options_of(term)[taken.index])
          items_.push_back({part, levels | level});
      }
      const Closed found = explore(depth + 1);
      items_.resize(before), pins_.keep(pinned), pin_levels_ = pin_levels;
      if (!(found.levels & level)) jump = found;
      reasons |= found.levels;
      cases_.push_back({taken.index, found.node});
      // Later alternatives need not cover again what this side has covered.
      if (term.kind == Kind::apart && !term.soft())
        items_.push_back({side_term(term, taken, false), levels | level});
    }
    if (!jump && evidence_.multipliers.size() < kMostMultipliers) {
      node.eithers = append<Either>(evidence_.eithers, {&branch.either, 1});
      node.cases = append<Case>(evidence_.cases, std::span(cases_).subspan(first_case));
    }
    set_.discard(mark);
    decided_.pop_back(), alternatives_.resize(first), cases_.resize(first_case),
        items_.resize(slots);
    return jump ? *jump : close(node, depth < kSharedLevel ? reasons & ~level : reasons);
  }

  const Problem& problem_;
  Goal goal_;
  Budget& budget_;
  const Context& context_;
  State state_;
  Pins pins_;
  Levels pin_levels_ = 0;
  ActiveSet set_;
  std::vector<Item> items_;
  std::vector<Couple> couples_;
  std::vector<Alternative> alternatives_;  // of every open branch
  std::vector<Case> cases_;                // of those, that are closed
  std::vector<Either> decided_, counted_;
  Evidence evidence_;
  int first_node_ = kNone;  // bounds the whole problem, even if the search does not finish
  Vector best_;
  double best_cost_ = kInfinity;
};

}  // namespace

Proposal find_nearest(const Job& job) {
  Budget budget(job.context, job.context.work(job.search_work));
  return Search(job.problem, Goal::nearest, budget, job.context).run();
}

Proposal search_any(const Problem& problem, Budget& budget, const Context& context) {
  Problem unweighted = problem;
  unweighted.mobility = (problem.mobility.array() > 0).cast<double>();
  for (Term& term : unweighted.terms) {
    if (term.soft()) term = {.a = term.a};  // holds everywhere
  }
  return Search(unweighted, Goal::any, budget, context).run();
}

Proposal find_any(const Job& job) {
  Budget budget(job.context, job.context.work(job.search_work));
  return search_any(job.problem, budget, job.context);
}

}  // namespace ontonet
