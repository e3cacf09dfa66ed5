// Depth-first branch and bound. A node solves the QP of the terms chosen so far, then branches on
// the violated choice that is dearest to mend. Convex curved terms enter by their tangents.
//
// Every closed node leaves its argument in the evidence, and returns the decisions that this rests
// on, one bit per depth. If the last decision is not among them, the argument serves for its parent
// too, and the other alternatives are skipped (backjumping).
//
// In a record it also branches on whole numbers, and on which of the variables in a contradiction
// pays its charge. If only charges cost, the QP seeks the aims, and serves to break ties.
#include "solver/search/search.hpp"

#include "model/alternatives.hpp"
#include "model/sieve.hpp"
#include "proof/legality.hpp"
#include "solver/convex/active_set.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using namespace options::search;

constexpr double kShareOfDetour = 1e-11;  // that may be rounding

using Levels = std::uint64_t;
constexpr int kSharedLevel = 63;  // deeper decisions share the last bit, and never jump
constexpr Levels kEveryLevel = ~Levels{0};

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
  double rise, effort = 0;
};

struct Closed {
  Levels levels;
  int node;
};

class Search final : public RecordSearch {
 public:
  Search(const Problem& problem, Goal goal, const Context& context)
      : problem_(problem),
        record_(!problem.cells.empty()),
        goal_(goal),
        context_(context),
        state_(problem, problem.start),
        pins_(state_),
        cells_(problem),
        set_(record_ ? mobility_ : problem.mobility, state_.x) {
    items_.reserve(problem.terms.size() + 32), alternatives_.reserve(64), decided_.reserve(16);
    evidence_.multipliers.reserve(48), evidence_.nodes.reserve(16), evidence_.eithers.reserve(16);
    for (const Term& term : problem.terms) items_.push_back({term, 0});
    if (problem.has_groups()) list_couples();
    if (record_) sort_terms();
  }

  Proposal propose(Budget& budget) {
    const bool finished = run(budget, true);
    // Its first sides are no guide for another method, unless they make a legal state.
    if (!finished && !problem_.traits.searchable && best_.size() > 0 &&
        !audit(State(problem_, best_), Scope::movable, context_).feasible)
      best_ = {};
    return {std::move(best_), std::move(evidence_)};
  }

  // If deepening finds nothing with its work, a dive opens whatever it takes.
  const Vector* find(std::int64_t work) override {
    Budget first(context_, work), second(context_, work / 2);
    if (!run(first, true) && !found() && deepens()) run(second, false);
    return found() ? &best_ : nullptr;
  }

  const Evidence& evidence() const override { return evidence_; }

 private:
  // Returns whether it finished. With `deepen`, it looks for the answers that pay least first.
  bool run(Budget& budget, bool deepen) {
    budget_ = &budget, best_cost_ = kInfinity;
    const int root = record_ ? explore_in_rounds(deepen) : explore(0).node;
    const bool finished = !budget.exhausted() && evidence_.multipliers.size() < kMostMultipliers;
    if (goal_ == Goal::nearest || !found())
      evidence_.roots.push_back(finished ? root : first_node_);
    return finished;
  }

  bool found() const { return best_cost_ < kInfinity; }
  bool deepens() const { return flat_ && charged_; }

  // ---- Records ----

  // A node of a record looks only at the terms that may concern it; short rows first, as their
  // contradictions name the fewest variables.
  void sort_terms() {
    sieve_ = Sieve(problem_);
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

  // Each round closes the nodes beyond its limits unexplored, and the next goes further.
  int explore_in_rounds(bool deepen) {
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
      ceiling_ = deepen && deepens() ? charges * (1 + kSameCost) : kInfinity;
      unexplored_ = kInfinity, first_node_ = kNone, too_deep_ = false;
      evidence_.clear(), set_.clear(true), start_afresh();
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

  void note_detours() {
    for (int k = 0; k < mobility_.size(); ++k)
      furthest_[k] = std::max(furthest_[k], std::abs(state_.x[k] - origin_[k]));
  }

  // A variable that has come back has no move to excuse the rounding of its way.
  bool is_from_detours(const Term& term, double amount) const {
    double way = 0;
    if (term.kind <= Kind::linear || term.kind == Kind::whole)
      evaluate(term, state_, [&](int k, double slope) { way += std::abs(slope) * furthest_[k]; });
    return amount <= kShareOfDetour * way;
  }

  // The multipliers from `first` on must balance at each free variable. Those that do not are
  // mostly rounding, and the bound is better without them.
  void drop_unbalanced(int first) {
    const auto all = std::span(evidence_.multipliers).subspan(first);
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
  }

  void find_pull(std::span<const Multiplier> multipliers) {
    pull_.setZero(2, mobility_.size());
    for (const auto& [value, slot, cut] : multipliers) {
      evaluate(items_[slot].term, state_, [&, value = value](int k, double slope) {
        pull_(0, k) += value * slope, pull_(1, k) += std::abs(value * slope);
      });
    }
  }

  // If the nearest whole numbers are legal, they often cost just what the node's bound says.
  void try_rounding() {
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

  double oddness_of(int variable) const {
    const double mobility = problem_.mobility[variable];
    return mobility > 0 ? square(state_.x[variable] - problem_.cells[variable].aim) / mobility : 0;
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

  // Some variable of the contradiction must change. The oddest of the cheapest is tried first.
  Closed charge(int depth) {
    Node node{.ray = true};
    Levels reasons = 0;
    node.multipliers = record(set_.ray(), reasons);
    find_pull(node.multipliers.of(evidence_.multipliers));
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
    node.cases = append<Case>(evidence_.cases, std::span(cases_).subspan(first_case));
    cells_.undo(before), start_afresh(), charge_levels_ = charge_levels;
    alternatives_.resize(first), cases_.resize(first_case);
    return jump ? *jump : close(node, without(reasons, depth));
  }

  // ---- Pairs ----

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
    if (!set_.free.empty() && rows.data() != set_.ray().data()) drop_unbalanced(first);
    return {first, static_cast<int>(all.size()) - first};
  }

  Closed close(const Node& node, Levels levels) {
    if (evidence_.multipliers.size() < kMostMultipliers) evidence_.nodes.push_back(node);
    if (!node.ray) levels |= charge_levels_;
    return {levels | pin_levels_, static_cast<int>(evidence_.nodes.size()) - 1};
  }

  Closed close_with(std::span<const ActiveSet::Row> rows, Node node = {}, Levels levels = 0) {
    if (flat_ && !node.ray) return close(node, kEveryLevel);  // other branches may tie
    node.multipliers = record(rows, levels);
    return close(node, levels);
  }

  // ---- One node ----

  double cost() const { return cells_.cost + (flat_ ? 0 : set_.cost); }

  // Whether the node at hand, if it must cost this much, is not worth exploring.
  bool beaten(double least) {
    if (least > ceiling_) return unexplored_ = std::min(unexplored_, least), true;
    const double better = best_cost_ * (1 - kSameCost);
    if (least < better) return false;
    const bool may_tie =
        flat_ && found() && least <= best_cost_ * (1 + kSameCost) && budget_->left() > ties_until_;
    return !(may_tie && (cells_.cost < better || is_more_typical()));
  }

  // A term of the problem that nothing can change is not the search's concern.
  bool is_met(const Term& term, int slot, double amount, double share = 0.5) const {
    return amount <= 0 || is_tolerable(term, amount, state_, context_, share) ||
           (record_ && is_from_detours(term, amount)) ||
           (slot < std::ssize(problem_.terms) && problem_.is_constant(term));
  }

  // Solves the node's QP, which may close the node.
  std::optional<Closed> solve_node(int depth) {
    if (cells_.cost == kInfinity) return close({}, 0);
    const int listed = static_cast<int>(rows_.size());
    const int count = static_cast<int>(items_.size()) - skipped_;
    // The terms after the last change have been seen since.
    for (int last = count - 1, changed = true; std::exchange(changed, false);) {
      if (!budget_->spend(1 + count)) return close_with(set_.rows());
      for (int k = 0; k < count && (changed || k <= last); ++k) {
        const int slot = k < listed ? rows_[k] : k + skipped_;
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

        const int cut = curved ? static_cast<int>(evidence_.cuts.size()) : kNone;
        evaluate(term, state_, [&](int variable, double slope) {
          if (curved) evidence_.cuts.push_back(state_.x[variable]);
          if (!problem_.turning() || variable % problem_.stride < problem_.dim)
            set_.add_entry(variable, sense * slope);
        });
        if (!set_.add({term.softness, sense, levels, slot, cut}, excess, *budget_))
          return charged_ ? charge(depth) : close_with(set_.ray(), {.ray = true});
        if (beaten(cost())) return close_with(set_.rows());
        if (record_) note_detours();
        changed = true, last = k;
      }
    }
    if (beaten(cost())) return close_with(set_.rows());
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
      // A record's prices show whether a term holds.
      const bool priced = record_ && term.kind != Kind::apart && open == kNone;
      if (term.kind == Kind::whole) {
        const double steps = state_.x[problem_.variable_of(term)] / term.nx;
        if ((either.steps = std::floor(steps)) == steps || term.soft() ||
            is_from_detours(term, violation(term, state_)))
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
      if ((priced || term.kind == Kind::apart) && !(taken & least.movers))
        taken |= least.movers, bound += least.rise, reasons |= levels, counted_.push_back(either);
    };
    auto visit = [&](int slot) { consider(items_[slot].term, items_[slot].levels, {slot}); };
    sieve_.for_each_suspect(state_.x, visit);
    for (int slot = record_ ? own : 0; slot < static_cast<int>(items_.size()); ++slot) {
      if (items_[slot].term.kind != Kind::difference) visit(slot);
    }
    // Choices come before rounding, which they would mostly undo.
    const bool rounds = !best;
    for (int slot : eithers_) {
      if (rounds || items_[slot].term.kind != Kind::whole) visit(slot);
    }
    budget_->spend(couples_.size() / 4);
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

  static Levels level_of(int depth) { return Levels{1} << std::min(depth, kSharedLevel); }
  static Levels without(Levels levels, int depth) {
    return depth < kSharedLevel ? levels & ~level_of(depth) : levels;
  }

  // Keeps those from `first` on in the order in which they are tried.
  void queue(const Alternative& found, std::size_t first) {
    auto key = [](const Alternative& one) { return std::pair(one.rise, one.effort); };
    alternatives_.insert(std::ranges::upper_bound(alternatives_.begin() + first,
                                                  alternatives_.end(), key(found), {}, key),
                         found);
  }

  void accept(double cost) {
    if (cost < best_cost_ * (1 - kSameCost)) ties_until_ = budget_->left() - kTieWork;
    best_ = state_.x, best_cost_ = goal_ == Goal::any ? 0 : cost;
  }

  Closed explore(int depth) {
    if (depth == kDeepest) budget_->spend(budget_->left() + 1);
    if (const auto closed = solve_node(depth)) {
      if (depth == 0) first_node_ = closed->node;
      return *closed;
    }
    double bound = cost();
    Levels reasons = 0;
    const std::optional<Branch> branch = choose(bound, reasons);
    if (!branch) accept(cost());
    const bool rounds = branch && branch->item.term.kind == Kind::whole;
    if (rounds && plain_ && !flat_) try_rounding();
    const bool hopeless = !branch || (bound < kInfinity && beaten(bound));
    if (rounds && !hopeless && splits_ == most_splits_) {
      too_deep_ = true, unexplored_ = std::min(unexplored_, cost());
      if (!flat_) ceiling_ = std::min(ceiling_, cost());
      return close_with(set_.rows(), {}, kEveryLevel);
    }
    if (hopeless || depth == 0) {
      const Closed closed = close_with(
          set_.rows(), {.eithers = append<Either>(evidence_.eithers, counted_)}, reasons);
      if (depth == 0) first_node_ = closed.node;
      if (hopeless) return closed;
    }
    splits_ += rounds;
    const Closed closed = split(*branch, depth);
    splits_ -= rounds;
    return closed;
  }

  Closed split(const Branch& branch, int depth) {
    const auto& [term, levels] = branch.item;
    const std::size_t first = alternatives_.size(), first_case = cases_.size();
    const std::size_t slots = items_.size(), pinned = pins_.count();
    const double steps = branch.either.steps, base = cost();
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
      if (k > first && flat_) set_.restore(mark);
      if (beaten(base + taken.rise)) {
        if (!flat_) node.multipliers = record(set_.saved_rows(mark), reasons);
        break;
      }
      if (k > first && !flat_) set_.restore(mark);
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
    if (!jump && evidence_.multipliers.size() < kMostMultipliers) {
      node.eithers = append<Either>(evidence_.eithers, {&branch.either, 1});
      node.cases = append<Case>(evidence_.cases, std::span(cases_).subspan(first_case));
    }
    set_.discard(mark);
    decided_.pop_back(), alternatives_.resize(first), cases_.resize(first_case),
        items_.resize(slots);
    return jump ? *jump : close(node, without(reasons, depth));
  }

  const Problem& problem_;
  const bool record_;
  Goal goal_;
  Budget* budget_ = nullptr;
  const Context& context_;
  State state_;
  Pins pins_;
  Cells cells_;
  Levels pin_levels_ = 0;     // the decisions that set yaws, or ranges
  Levels charge_levels_ = 0;  // that opened or kept variables
  Vector mobility_;           // of a record: 0 where a variable is shut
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

  // Of a record.
  Sieve sieve_;                          // of its choices
  std::vector<int> rows_, eithers_;      // the slots of its other terms, but for lone variables'
  int skipped_ = 0;                      // slots that are not among the rows
  bool flat_ = false, charged_ = false;  // only charges cost; some variable is shut
  double ceiling_ = kInfinity, unexplored_ = kInfinity;  // a round's limit; the least cost beyond
  int splits_ = 0, most_splits_ = 0;                     // of whole numbers, on the way to a node
  bool too_deep_ = false;
  bool plain_ = false;  // it has only hard rows, choices of those, and whole numbers
  Vector unrounded_;
  Vector origin_, furthest_;     // of the QP; the largest move from there
  std::int64_t ties_until_ = 0;  // the work that is left
  Eigen::Matrix2Xd pull_;        // of a contradiction, and the size of its parts
};

}  // namespace

std::unique_ptr<RecordSearch> RecordSearch::of(const Problem& problem, const Context& context) {
  return std::make_unique<Search>(problem, Goal::nearest, context);
}

Proposal find_nearest(const Job& job) {
  Budget budget(job.context, job.context.work(job.search_work));
  return Search(job.problem, Goal::nearest, job.context).propose(budget);
}

Proposal search_any(const Problem& problem, Budget& budget, const Context& context) {
  Problem unweighted = problem;
  unweighted.mobility = (problem.mobility.array() > 0).cast<double>();
  for (Cell& cell : unweighted.cells) cell.charge = Cell::kSquared;
  for (Term& term : unweighted.terms) {
    if (term.soft()) term = {.a = term.a};  // holds everywhere
  }
  return Search(unweighted, Goal::any, context).propose(budget);
}

Proposal find_any(const Job& job) {
  Budget budget(job.context, job.context.work(job.search_work));
  return search_any(job.problem, budget, job.context);
}

}  // namespace ontonet
