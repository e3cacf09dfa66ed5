// Depth-first branch and bound. A node solves the QP of the terms chosen so far, then branches on
// the violated choice that is dearest to mend. Convex curved terms enter by their tangents.
#pragma once

#include "model/alternatives.hpp"
#include "proof/legality.hpp"
#include "solver/proposal.hpp"
#include "solver/search/argument.hpp"
#include "solver/search/couples.hpp"

namespace ontonet::search {

using namespace options::search;

enum class Goal { nearest, any };

// A term in force at the current node. Its index is its slot in the evidence.
struct Item {
  Term term;
  Levels levels;
};

struct Branch {
  Item item;
  Either either;
  double rise, effort = 0;
};

// `Self` derives from it, and may replace the steps of the first section.
template <class Self>
class Tree {
 public:
  Tree(const Problem& problem, Goal goal, const Context& context)
      : problem_(problem),
        goal_(goal),
        context_(context),
        state_(problem, problem.start),
        pins_(state_),
        cells_(problem),
        set_(problem.cells.empty() ? problem.mobility : mobility_, state_.x),
        couples_(problem) {
    items_.reserve(problem.terms.size() + 32), alternatives_.reserve(64), decided_.reserve(16);
    for (const Term& term : problem.terms) items_.push_back({term, 0});
  }

  Proposal propose(Budget& budget) {
    const bool finished = run(budget);
    // Its first sides are no guide for another method, unless they make a legal state.
    if (!finished && !problem_.traits.searchable && best_.size() > 0 &&
        !audit(State(problem_, best_), Scope::movable, context_).feasible)
      best_ = {};
    return {std::move(best_), std::move(argument_)};
  }

 protected:
  // ---- Steps that may be replaced ----

  static constexpr bool kPriced = false;  // an alternative's price shows whether it holds

  int explore_root() { return explore(0).node; }
  double cost() const { return set_.cost; }
  bool only_breaks_ties() const { return false; }  // the QP's cost is no part of the cost
  // Whether the node at hand, if it must cost this much, is not worth exploring.
  bool beaten(double least) const { return !(least < best_cost_ * (1 - kSameCost)); }
  void accept(double cost) { best_ = state_.x, best_cost_ = goal_ == Goal::any ? 0 : cost; }

  // The items that the QP may need, in the order in which they are tried.
  int row_count() const { return static_cast<int>(items_.size()); }
  int row_slot(int k) const { return k; }
  bool excuses(const Term&, double /*amount*/) const { return false; }
  void note_move() {}
  Closed contradict(int /*depth*/) { return close_with(set_.ray(), {.ray = true}); }

  // Visits the slots, from `first` on, that may need a branch.
  template <class Visit>
  void for_each_choice(Visit&& visit, const std::optional<Branch>& /*best*/, int first = 0) {
    for (int slot = first; slot < static_cast<int>(items_.size()); ++slot) {
      if (items_[slot].term.kind != Kind::difference) visit(slot);
    }
  }
  void guess(const Branch&) {}  // may accept a state before the branch is split
  bool postpones(const Branch&) { return false; }
  Closed descend(const Branch& branch, int depth) { return split(branch, depth); }

  Range support(std::span<const ActiveSet::Row> rows, Levels& levels) {
    return argument_.add(rows, levels);
  }
  Closed close(const Node& node, Levels levels) {
    return {levels | pin_levels_, argument_.add(node)};
  }

  // ---- One node ----

  Self& self() { return static_cast<Self&>(*this); }
  bool found() const { return best_cost_ < kInfinity; }

  Closed close_with(std::span<const ActiveSet::Row> rows, Node node = {}, Levels levels = 0) {
    if (self().only_breaks_ties() && !node.ray) return self().close(node, kEveryLevel);
    node.multipliers = self().support(rows, levels);
    return self().close(node, levels);
  }

  // A term of the problem that nothing can change is not the search's concern.
  bool is_met(const Term& term, int slot, double amount, double share = 0.5) {
    return amount <= 0 || is_tolerable(term, amount, state_, context_, share) ||
           self().excuses(term, amount) ||
           (slot < std::ssize(problem_.terms) && problem_.is_constant(term));
  }

  // Solves the node's QP, which may close the node.
  std::optional<Closed> solve_node(int depth) {
    if (cells_.cost == kInfinity) return self().close({}, 0);
    const int count = self().row_count();
    // The terms after the last change have been seen since.
    for (int last = count - 1, changed = true; std::exchange(changed, false);) {
      if (!budget_->spend(1 + count)) return close_with(set_.rows());
      for (int k = 0; k < count && (changed || k <= last); ++k) {
        const int slot = self().row_slot(k);
        const auto& [term, levels] = items_[slot];
        if (term.kind <= Kind::linear && term.excess(value_of(term, state_)) <= 0) continue;
        const bool curved =
            !term.straight() && term.kind != Kind::heading && term.kind != Kind::never;
        if (curved && (term.soft() || !term.round() || term.upper == kInfinity)) continue;
        if (pins_.open_object(term) != kNone) {
          if (pins_.take(term, set_.cost)) pin_levels_ |= levels, changed = true, last = k;
          continue;
        }
        const double value = value_of(term, state_);
        const double excess = curved ? value - term.upper : term.excess(value);
        if (excess <= 0 || cells_.is_lone(term) ||
            is_met(term, slot, excess, curved ? kTangentShare : kStraightShare))
          continue;
        const double sense = !curved && value < term.lower ? 1 : -1;
        if (term.soft() && std::ranges::any_of(set_.rows(), [&](const auto& row) {
              return row.slot == slot && row.scale * sense > 0;
            }))
          continue;

        const int cut = curved ? static_cast<int>(argument_.cuts.size()) : kNone;
        evaluate(term, state_, [&](int variable, double slope) {
          if (curved) argument_.cuts.push_back(state_.x[variable]);
          if (!problem_.turning() || variable % problem_.stride < problem_.dim)
            set_.add_entry(variable, sense * slope);
        });
        if (!set_.add({term.softness, sense, levels, slot, cut}, excess, *budget_))
          return self().contradict(depth);
        if (self().beaten(self().cost())) return close_with(set_.rows());
        self().note_move();
        changed = true, last = k;
      }
    }
    if (self().beaten(self().cost())) return close_with(set_.rows());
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

  // Finds the branch. Terms that move nothing in common are mended apart, so their rises add up to
  // `bound`; those go to `counted_`.
  std::optional<Branch> choose(double& bound, Levels& reasons) {
    std::optional<Branch> best;
    const int own = static_cast<int>(problem_.terms.size());
    std::uint64_t taken = 0;
    counted_.clear();
    auto consider = [&](const Term& term, Levels levels, Either either) {
      const int open = pins_.open_object(term);
      if (open == kNone && !term.either()) return;
      const bool priced = Self::kPriced && term.kind != Kind::apart && open == kNone;
      if (term.kind == Kind::whole) {
        const double steps = state_.x[problem_.variable_of(term)] / term.nx;
        if ((either.steps = std::floor(steps)) == steps || term.soft() ||
            self().excuses(term, violation(term, state_)))
          return;
      } else if ((!priced && is_met(term, either.slot, violation(term, state_))) ||
                 is_decided(either)) {
        return;
      }
      if (open != kNone) {
        if (!best) best = turn_choice(open);
        if (!best && pins_.is_open(term.b)) best = turn_choice(term.b);
        return;
      }
      Price least{kInfinity, kInfinity};
      for_each_alternative(
          term, either.steps, state_, pins_, cells_, context_, [&](const Alternative& found) {
            least = {std::min(least.rise, found.rise), std::min(least.effort, found.effort),
                     least.movers | found.movers};
          });
      budget_->spend(8);
      if (priced && (least.effort == 0 ||
                     (least.rise == kInfinity && either.slot < own && problem_.is_constant(term))))
        return;
      if (!best || std::tie(least.rise, least.effort) > std::tie(best->rise, best->effort))
        best = Branch{{term, levels}, either, least.rise, least.effort};
      if ((priced || term.kind == Kind::apart) && least.rise > 0 && !(taken & least.movers))
        taken |= least.movers, bound += least.rise, reasons |= levels, counted_.push_back(either);
    };
    self().for_each_choice(
        [&](int slot) { consider(items_[slot].term, items_[slot].levels, {slot}); }, best);
    budget_->spend(couples_.size() / 4);
    couples_.for_each_suspect(state_, [&](const Term& term, int a, int b) {
      consider(term, 0, {kNone, a, b, term.rule});
    });
    return best;
  }

  // ---- The tree ----

  // Returns whether it finished.
  bool run(Budget& budget) {
    budget_ = &budget, best_cost_ = kInfinity;
    const int root = self().explore_root();
    const bool finished = !budget.exhausted() && argument_.has_room();
    if (goal_ == Goal::nearest || !found())
      argument_.roots.push_back(finished ? root : first_node_);
    return finished;
  }

  // Keeps those from `first` on in the order in which they are tried.
  void queue(const Alternative& found, std::size_t first) {
    auto key = [](const Alternative& one) { return std::pair(one.rise, one.effort); };
    alternatives_.insert(std::ranges::upper_bound(alternatives_.begin() + first,
                                                  alternatives_.end(), key(found), {}, key),
                         found);
  }

  Closed explore(int depth) {
    if (depth == kDeepest) budget_->spend(budget_->left() + 1);
    if (const auto closed = solve_node(depth)) {
      if (depth == 0) first_node_ = closed->node;
      return *closed;
    }
    double bound = self().cost();
    Levels reasons = 0;
    const std::optional<Branch> branch = choose(bound, reasons);
    branch ? self().guess(*branch) : self().accept(self().cost());
    const bool hopeless = !branch || (bound < kInfinity && self().beaten(bound));
    if (!hopeless && self().postpones(*branch)) return close_with(set_.rows(), {}, kEveryLevel);
    if (hopeless || depth == 0) {
      const Closed closed = close_with(set_.rows(), {.eithers = argument_.add(counted_)}, reasons);
      if (depth == 0) first_node_ = closed.node;
      if (hopeless) return closed;
    }
    return self().descend(*branch, depth);
  }

  Closed split(const Branch& branch, int depth) {
    const auto& [term, levels] = branch.item;
    const std::size_t first = alternatives_.size(), first_case = cases_.size();
    const std::size_t slots = items_.size(), pinned = pins_.count();
    const double steps = branch.either.steps, base = self().cost();
    const bool ties = self().only_breaks_ties();  // then `beaten` looks at the state
    for_each_alternative(term, steps, state_, pins_, cells_, context_,
                         [&](const Alternative& found) {
                           if (found.rise < kInfinity) queue(found, first);
                         });
    const Levels level = level_of(depth), pin_levels = pin_levels_;
    const Cells::Mark wider = cells_.mark();
    const ActiveSet::Mark mark = set_.save();
    decided_.push_back(branch.either);

    Levels reasons = levels;
    std::optional<Closed> jump;
    Node node{.slot = static_cast<int>(slots)};
    for (std::size_t k = first; k < alternatives_.size() && !jump && !budget_->exhausted(); ++k) {
      const Alternative taken = alternatives_[k];
      if (k > first && ties) set_.restore(mark);
      if (self().beaten(base + taken.rise)) {
        if (!ties) node.multipliers = self().support(set_.saved_rows(mark), reasons);
        break;
      }
      if (k > first && !ties) set_.restore(mark);
      if (k > first && problem_.turning()) state_.refresh();
      const std::size_t before = items_.size();
      const Levels assumed = levels | level;
      for_each_assumption(term, steps, taken, problem_, [&](const Term& part) {
        items_.push_back({part, assumed});
        if (!cells_.is_lone(part)) return;
        cells_.narrow(part), pin_levels_ |= assumed;
        state_.x[problem_.variable_of(part)] = cells_.value(problem_.variable_of(part));
      });
      const Closed found = explore(depth + 1);
      items_.resize(before), pins_.keep(pinned), cells_.undo(wider), pin_levels_ = pin_levels;
      if (!(found.levels & level)) jump = found;
      reasons |= found.levels;
      cases_.push_back({taken.index, found.node});
      // Later alternatives need not cover again what this side has covered.
      if (term.kind == Kind::apart && !term.soft())
        items_.push_back({side_term(term, taken, false), levels | level});
    }
    if (!jump && argument_.has_room()) {
      node.eithers = argument_.add(std::span(&branch.either, 1));
      node.cases = argument_.add(std::span(cases_).subspan(first_case));
    }
    set_.discard(mark);
    decided_.pop_back(), alternatives_.resize(first), cases_.resize(first_case),
        items_.resize(slots);
    return jump ? *jump : self().close(node, without(reasons, depth));
  }

  const Problem& problem_;
  Goal goal_;
  Budget* budget_ = nullptr;
  const Context& context_;
  State state_;
  Pins pins_;
  Cells cells_;
  Levels pin_levels_ = 0;  // the decisions that set yaws, or ranges
  Vector mobility_;        // the QP's, if there are cells: 0 where a variable is shut
  ActiveSet set_;
  Couples couples_;
  std::vector<Item> items_;
  std::vector<Alternative> alternatives_;  // of every open branch
  std::vector<Case> cases_;                // of those, that are closed
  std::vector<Either> decided_, counted_;
  Argument argument_;
  int first_node_ = kNone;  // bounds the whole problem, even if the search does not finish
  Vector best_;
  double best_cost_ = kInfinity;
};

}  // namespace ontonet::search
