// The search for a problem with cells. It also branches on whole numbers, and on which of the
// variables in a contradiction pays its charge. If only charges cost, the QP seeks the aims, and
// serves to break ties.
#pragma once

#include "model/sieve.hpp"
#include "solver/search/search.hpp"
#include "solver/search/tree.hpp"

namespace ontonet::search {

class RecordTree final : public Tree<RecordTree>, public RecordSearch {
  friend Tree;

 public:
  // A node looks only at the terms that may concern it; short rows first, as their
  // contradictions name the fewest variables.
  RecordTree(const Problem& problem, Goal goal, const Context& context)
      : Tree(problem, goal, context), sieve_(problem) {
    for (int slot = 0; slot < std::ssize(problem_.terms); ++slot) {
      const Term& term = problem_.terms[slot];
      if (term.kind == Kind::choice || cells_.is_lone(term)) continue;
      (term.either() ? eithers_ : rows_).push_back(slot);
    }
    std::ranges::stable_sort(rows_, {}, [&](int slot) {
      const Term& term = problem_.terms[slot];
      return std::pair(term.b != kNone || term.kind != Kind::difference, term.lower < term.upper);
    });
    skipped_ = static_cast<int>(problem_.terms.size() - rows_.size());
    plain_ = !problem_.has_groups() && !problem_.traits.curved &&
             std::ranges::none_of(problem_.terms, [](const Term& term) {
               return term.soft() || term.kind == Kind::apart;
             });
    origin_ = furthest_ = mobility_ = problem_.mobility;
  }

  // If deepening finds nothing with its work, a dive opens whatever it takes.
  const Vector* find(std::int64_t work) override {
    Budget first(context_, work), second(context_, work / 2);
    deepen_ = true;
    if (!run(first) && !found() && deepens()) deepen_ = false, run(second);
    return found() ? &best_ : nullptr;
  }

  const Evidence& evidence() const override { return argument_; }

 private:
  static constexpr bool kPriced = true;
  static constexpr double kShareOfDetour = 1e-11;  // that may be rounding

  // ---- Rounds and costs ----

  bool deepens() const { return deepen_ && flat_ && charged_; }

  // Each round closes the nodes beyond its limits unexplored, and the next goes further.
  int explore_root() {
    // Rows differ in the margins of their strict terms.
    for (int slot : rows_) {
      items_[slot].term.lower = problem_.terms[slot].lower;
      items_[slot].term.upper = problem_.terms[slot].upper;
    }
    cells_.reset();
    flat_ = true, charged_ = false;
    for (int variable = 0; variable < mobility_.size(); ++variable) {
      flat_ &= problem_.cells[variable].is_flat() || problem_.mobility[variable] == 0;
      charged_ |= cells_.hold(variable) == Cells::Hold::shut;
    }
    most_splits_ = kMoreSplits + kSplitsEach * static_cast<int>(eithers_.size());
    for (double charges = cells_.cost;; charges = std::max(unexplored_, kDeepening * charges)) {
      ceiling_ = deepens() ? charges * (1 + kSameCost) : kInfinity;
      unexplored_ = kInfinity, first_node_ = kNone, too_deep_ = false;
      argument_.clear(), set_.clear(true), start_afresh();
      const int root = explore(0).node;
      if (budget_->exhausted() || !(unexplored_ < best_cost_ * (1 - kSameCost))) return root;
      if (too_deep_) most_splits_ = std::min(2 * most_splits_, 2 * kDeepest);
    }
  }

  // The QP has other variables once one is opened.
  void start_afresh() {
    set_.clear(false), set_.free.clear();
    for (int variable = 0; variable < mobility_.size(); ++variable) {
      const Cell& cell = problem_.cells[variable];
      const bool open = cells_.hold(variable) == Cells::Hold::open;
      state_.x[variable] = cell.lone ? cells_.value(variable)
                           : open    ? cell.aim
                                     : problem_.start[variable];
      mobility_[variable] = open || !cell.is_flat() ? problem_.mobility[variable] : 0;
      if (open && !flat_) set_.free.push_back(variable);
      origin_[variable] = state_.x[variable], furthest_[variable] = 0;
    }
  }

  double cost() const { return cells_.cost + (flat_ ? 0 : set_.cost); }
  bool only_breaks_ties() const { return flat_; }

  bool beaten(double least) {
    if (least > ceiling_) return unexplored_ = std::min(unexplored_, least), true;
    const double better = best_cost_ * (1 - kSameCost);
    if (least < better) return false;
    const bool may_tie =
        flat_ && found() && least <= best_cost_ * (1 + kSameCost) && budget_->left() > ties_until_;
    return !(may_tie && (cells_.cost < better || is_more_typical()));
  }

  void accept(double cost) {
    if (cost < best_cost_ * (1 - kSameCost)) ties_until_ = budget_->left() - kTieWork;
    Tree::accept(cost);
  }

  // Whether the state is nearer to the aims than the best. What they share would swamp the sum.
  bool is_more_typical() const {
    double gain = 0;
    for (int variable = 0; variable < best_.size(); ++variable) {
      const double now = state_.x[variable], then = best_[variable];
      if (now != then) {
        gain += (then - now) * (then + now - 2 * problem_.cells[variable].aim) /
                problem_.mobility[variable];
      }
    }
    return gain > kSameCost;
  }

  // ---- The QP ----

  int row_count() const { return static_cast<int>(items_.size()) - skipped_; }
  int row_slot(int k) const { return k < std::ssize(rows_) ? rows_[k] : k + skipped_; }

  void note_move() {
    for (int k = 0; k < mobility_.size(); ++k)
      furthest_[k] = std::max(furthest_[k], std::abs(state_.x[k] - origin_[k]));
  }

  // A variable that has come back has no move to excuse the rounding of its way.
  bool excuses(const Term& term, double amount) const {
    double way = 0;
    if (term.kind <= Kind::linear || term.kind == Kind::whole)
      evaluate(term, state_, [&](int k, double slope) { way += std::abs(slope) * furthest_[k]; });
    return amount <= kShareOfDetour * way;
  }

  // A bound's multipliers must balance at each free variable. Those that do not are
  // mostly rounding, and the bound is better without them.
  Range support(std::span<const ActiveSet::Row> rows, Levels& levels) {
    const Range range = argument_.add(rows, levels);
    if (set_.free.empty()) return range;
    const auto all = std::span(argument_.multipliers).subspan(range.first);
    for (bool again = true; std::exchange(again, false);) {
      find_pull(all);
      for (Multiplier& multiplier : all) {
        if (multiplier.value == 0) continue;
        evaluate(items_[multiplier.slot].term, state_, [&](int k, double) {
          if (cells_.hold(k) == Cells::Hold::open &&
              std::abs(pull_(0, k)) > kShareOfDetour * pull_(1, k))
            multiplier.value = 0, again = true;
        });
      }
    }
    return range;
  }

  void find_pull(std::span<const Multiplier> multipliers) {
    pull_.setZero(2, mobility_.size());
    for (const auto& [value, slot, cut] : multipliers) {
      evaluate(items_[slot].term, state_, [&, value = value](int k, double slope) {
        pull_(0, k) += value * slope, pull_(1, k) += std::abs(value * slope);
      });
    }
  }

  // ---- Choices and whole numbers ----

  // Choices come before rounding, which they would mostly undo.
  template <class Visit>
  void for_each_choice(Visit&& visit, const std::optional<Branch>& best) {
    sieve_.for_each_suspect(state_.x, visit);
    Tree::for_each_choice(visit, best, static_cast<int>(problem_.terms.size()));
    const bool rounds = !best;
    for (int slot : eithers_) {
      if (rounds || items_[slot].term.kind != Kind::whole) visit(slot);
    }
  }

  static bool is_rounding(const Branch& branch) { return branch.item.term.kind == Kind::whole; }

  // If the nearest whole numbers are legal, they often cost just what the node's bound says.
  void guess(const Branch& branch) {
    if (!is_rounding(branch) || !plain_ || flat_) return;
    unrounded_ = state_.x;
    double cost = cells_.cost;
    for (int k = 0; k < mobility_.size(); ++k) {
      const Cell& cell = problem_.cells[k];
      if (cell.lone || mobility_[k] == 0) continue;
      state_.x[k] = cell.nearest(state_.x[k]);
      if (!cell.is_flat()) cost += square(state_.x[k] - origin_[k]) / mobility_[k];
    }
    auto obeys = [&](int slot) {
      return holds(items_[slot].term, state_, context_, kStraightShare);
    };
    bool legal = cost < best_cost_ && std::ranges::all_of(rows_, obeys);
    if (legal) sieve_.for_each_suspect(state_.x, [&](int slot) { legal = legal && obeys(slot); });
    if (legal) accept(cost);
    state_.x.swap(unrounded_);
  }

  bool postpones(const Branch& branch) {
    if (!is_rounding(branch) || splits_ < most_splits_) return false;
    too_deep_ = true, unexplored_ = std::min(unexplored_, cost());
    if (!flat_) ceiling_ = std::min(ceiling_, cost());
    return true;
  }

  Closed descend(const Branch& branch, int depth) {
    splits_ += is_rounding(branch);
    const Closed closed = split(branch, depth);
    splits_ -= is_rounding(branch);
    return closed;
  }

  // ---- Charges ----

  Closed close(const Node& node, Levels levels) {
    return Tree::close(node, node.ray ? levels : levels | charge_levels_);
  }

  double oddness_of(int variable) const {
    const double mobility = problem_.mobility[variable];
    return mobility > 0 ? square(state_.x[variable] - problem_.cells[variable].aim) / mobility : 0;
  }

  // Some variable of the contradiction must change. The oddest of the cheapest is tried first.
  Closed contradict(int depth) {
    Node node{.ray = true};
    Levels reasons = 0;
    node.multipliers = argument_.add(set_.ray(), reasons);
    if (!charged_) return close(node, reasons);
    find_pull(node.multipliers.of(argument_.multipliers));
    const std::size_t first = alternatives_.size(), first_case = cases_.size();
    for (int variable = 0; variable < mobility_.size(); ++variable) {
      const Cells::Hold hold = cells_.hold(variable);
      if (std::abs(pull_(0, variable)) <= 2 * kRounding * pull_(1, variable)) continue;
      if (hold == Cells::Hold::kept) reasons |= charge_levels_;
      if (hold != Cells::Hold::shut) continue;
      queue({.index = variable, .rise = cells_.charge(variable), .effort = -oddness_of(variable)},
            first);
    }
    if (alternatives_.size() > first) reasons |= charge_levels_;

    const Levels level = level_of(depth), charge_levels = charge_levels_;
    const Cells::Mark before = cells_.mark();
    std::optional<Closed> jump;
    charge_levels_ |= level;
    // A saved state of the QP still has the rounding of its detours.
    detours_.insert(detours_.end(), furthest_.begin(), furthest_.end());
    for (std::size_t k = first; k < alternatives_.size() && !jump && !budget_->exhausted(); ++k) {
      const int variable = alternatives_[k].index;
      if (beaten(cells_.cost + alternatives_[k].rise)) break;
      const Cells::Mark unpaid = cells_.mark();
      cells_.open(variable), start_afresh();
      const Closed found = explore(depth + 1);
      cells_.undo(unpaid), cells_.keep(variable);
      if (!(found.levels & level)) jump = found;
      reasons |= found.levels;
      cases_.push_back({variable, found.node});
    }
    node.cases = argument_.add(std::span(cases_).subspan(first_case));
    cells_.undo(before), start_afresh(), charge_levels_ = charge_levels;
    std::copy(detours_.end() - furthest_.size(), detours_.end(), furthest_.begin());
    detours_.resize(detours_.size() - furthest_.size());
    alternatives_.resize(first), cases_.resize(first_case);
    return jump ? *jump : close(node, without(reasons, depth));
  }

  Sieve sieve_;                          // of its choices
  std::vector<int> rows_, eithers_;      // the slots of its other terms, but for lone variables'
  int skipped_ = 0;                      // slots that are not among the rows
  bool flat_ = false, charged_ = false;  // only charges cost; some variable is shut
  bool deepen_ = true;                   // it looks for the answers that pay least first
  Levels charge_levels_ = 0;             // the decisions that opened or kept variables
  double ceiling_ = kInfinity, unexplored_ = kInfinity;  // a round's limit; the least cost beyond
  int splits_ = 0, most_splits_ = 0;                     // of whole numbers, on the way to a node
  bool too_deep_ = false;
  bool plain_ = false;  // it has only hard rows, choices of those, and whole numbers
  Vector unrounded_;
  Vector origin_, furthest_;     // of the QP; the largest move from there
  std::vector<double> detours_;  // a stack of those moves
  std::int64_t ties_until_ = 0;  // the work that is left
  Eigen::Matrix2Xd pull_;        // of a contradiction, and the size of its parts
};

}  // namespace ontonet::search
