// Depth-first branch and bound. A node solves the QP of the terms chosen so far, then branches on
// the violated choice that is dearest to settle. Convex curved terms enter as cutting planes.
//
// Every closed node returns the decisions that its bound or contradiction rests on, one bit per
// depth. If the last decision is not among them, its other options are skipped (backjumping).
#include "solver/search/search.hpp"

#include <optional>

#include "proof/legality.hpp"
#include "solver/convex/active_set.hpp"

namespace ontonet {
namespace {

using Levels = std::uint64_t;
constexpr int kSharedLevel = 63;  // deeper decisions share the last bit, and never jump
constexpr int kDeepest = 2000;

// A term in force at the current node. `source` is the problem's term, or pair, that it stems from.
struct Item {
  Term term;
  Levels levels;
  int source;
};

// Two objects that a group may cover. They are clear if their offset exceeds `extent` anywhere.
struct Couple {
  int a, b;
  Vec3 extent;
};

struct Option {
  double rise;  // the least that it adds to the cost
  int index;    // among a choice's options
  Vec3 normal;  // of a side: normal·(x_a − x_b) ≥ need
  double need;
};

struct Branch {
  Item item;
  std::int64_t key;
  double rise;
};

class Search {
 public:
  Search(const Problem& problem, Goal goal, Budget& budget, const Context& context)
      : problem_(problem),
        goal_(goal),
        budget_(budget),
        context_(context),
        state_(problem, problem.start),
        set_(problem, state_.x) {
    items_.reserve(problem.terms.size() + 32), options_.reserve(64), decided_.reserve(16);
    for (const Term& term : problem.terms) {
      const int source = static_cast<int>(items_.size());
      items_.push_back({term, 0, source});
    }
    if (problem.has_groups()) list_couples();
    blamed_.resize(problem.terms.size() + couples_.size());
  }

  Proposal run() {
    explore(0);
    const bool finished = !budget_.exhausted();
    if (best_cost_ == kInfinity) {
      if (!finished) return {Status::unknown, problem_.start};
      return {Status::infeasible, problem_.start, {core()}};
    }
    Status status = finished && goal_ == Goal::nearest ? Status::optimal : Status::feasible;
    if (!problem_.traits.searchable || problem_.turning()) {
      const Audit left_out = audit(State(problem_, best_), Scope::movable, context_);
      if (problem_.cost_of_moves(best_) + left_out.penalty > best_cost_ * (1 + 1e-7))
        status = Status::feasible;
      if (!left_out.feasible) status = Status::unknown;
    }
    return {status, std::move(best_)};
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
        Vec3 extent = (halves[a] + halves[b]).array() + problem_.shared->widest_gap;
        for (int k = problem_.space; k < 3; ++k) extent[k] = kInfinity;
        couples_.push_back({a, b, extent});
      }
    }
  }

  // ---- One node ----

  bool beaten(double cost) const { return cost >= best_cost_ * (1 - 1e-10); }

  Levels active_levels() const {
    Levels levels = pin_levels_;
    for (const auto& row : set_.rows()) levels |= row.levels;
    return levels;
  }

  // An object that may turn has an open yaw until a heading pins it.
  bool is_open(int object) const {
    return problem_.turns(object) && std::ranges::find(pinned_, object) == pinned_.end();
  }
  int open_object(const Term& term) const {
    if (!problem_.turning() || !problem_.depends_on_turn(term)) return kNone;
    return is_open(term.a) ? term.a : (is_open(term.b) ? term.b : kNone);
  }

  bool pin(const Item& item) {
    const Term& term = item.term;
    if (term.kind != Kind::heading || term.soft() || term.lower < term.upper ||
        is_open(term.a) == is_open(term.b)) {
      return false;
    }
    const int object = open_object(term);
    state_.set_yaw(object,
                   object == term.a ? wanted_yaw(term, state_) : state_.yaw(term.a) - term.nx);
    if (problem_.bodies[object].box) {
      set_.cost += problem_.cost_of_turn(object, state_.x[problem_.variable(object, problem_.dim)]);
    }
    pinned_.push_back(object);
    pin_levels_ |= item.levels;
    blamed_[item.source] = true;
    return true;
  }

  // Solves the node's QP. Returns the reason if that closes the node.
  std::optional<Levels> solve_node() {
    for (bool changed = true; changed;) {
      changed = false;
      if (!budget_.spend(1 + items_.size())) return 0;
      for (int index = 0; index < static_cast<int>(items_.size()); ++index) {
        const Item& item = items_[index];
        const Term& term = item.term;
        const bool curved = term.kind > Kind::plane && term.kind != Kind::heading;
        if (curved && (term.soft() || !Problem::is_convex(term))) continue;
        if (open_object(term) != kNone) {
          changed |= pin(item);
          continue;
        }
        const double value = value_of(term, state_), excess = term.excess(value);
        // A cut leaves an error in position of about the square root of its violation.
        if (excess <= term.target(context_) * (curved ? 0.01 : 1) || problem_.is_constant(term))
          continue;
        const double sense = value < term.lower ? 1 : -1;
        const int key = 2 * index + (sense > 0);
        if (term.soft() && std::ranges::count(set_.rows(), key, &ActiveSet::Row::key)) continue;

        evaluate(term, state_, [&](int variable, double slope) {
          if (!problem_.turning() || variable % problem_.stride < problem_.dim)
            set_.add_entry(variable, sense * slope);
        });
        if (!set_.add({0, 0, term.softness, item.levels, item.source, key}, excess, budget_)) {
          Levels levels = item.levels | pin_levels_;
          blamed_[item.source] = true;
          set_.blockers([&](const auto& row) { levels |= row.levels, blamed_[row.source] = true; });
          return levels;
        }
        if (beaten(set_.cost)) return active_levels();
        changed = true;
      }
    }
    if (beaten(set_.cost)) return active_levels();
    return std::nullopt;
  }

  // Moving a distance v along a from the node's optimum costs at least v² / (aᵀWa) more.
  static double rise(double excess, double mobility, double softness) {
    return excess > 0 ? square(excess) / (mobility + softness) : 0;
  }

  template <class Visit>
  void for_each_option(const Term& term, Visit&& visit) const {
    if (term.kind == Kind::apart) {
      const Pair pair = state_.pair(term.a, term.b);
      Vec3 mobility = Vec3::Zero();
      for (int k = 0; k < std::min(problem_.space, 3); ++k) {
        mobility[k] = problem_.mobility[problem_.variable(term.a, k)] +
                      problem_.mobility[problem_.variable(term.b, k)];
      }
      for_each_axis(pair, 0, [&](const SeparatingAxis& axis) {
        const double need = axis.need + term.lower, along = axis.normal.dot(pair.offset);
        const double freedom = mobility.dot(axis.normal.cwiseAbs2());
        if (freedom + term.softness == 0) return;
        visit(Option{rise(need - along, freedom, term.softness), 0, axis.normal, need});
        visit(Option{rise(need + along, freedom, term.softness), 0, -axis.normal, need});
      });
      return;
    }
    for (int index = 0; index < term.second; ++index) {
      double most = 0;
      for (const Term& part : problem_.options_of(term)[index]) {
        if (part.kind > Kind::plane || open_object(part) != kNone) continue;
        double freedom = 0;
        const double excess = part.excess(evaluate(part, state_, [&](int variable, double slope) {
          freedom += problem_.mobility[variable] * square(slope);
        }));
        if (excess > part.target(context_) && freedom > 0)
          most = std::max(most, rise(excess, freedom, part.softness));
      }
      visit(Option{most, index, Vec3::Zero(), 0});
    }
  }

  bool is_decided(std::int64_t key) const {
    return std::ranges::find(decided_, key) != decided_.end();
  }

  // An undecided choice that would pin the object's yaw.
  std::optional<Branch> turn_choice(int object) const {
    for (int index = 0; index < static_cast<int>(items_.size()); ++index) {
      const Term& term = items_[index].term;
      if (term.kind != Kind::choice || term.soft() || is_decided(index)) continue;
      for (const Term& part : problem_.options_of(term)[0]) {
        if (part.kind == Kind::heading && part.a == object) return Branch{items_[index], index, 0};
      }
    }
    return std::nullopt;
  }

  // Finds the branch. Pairs that share no object are settled apart, so their rises add up to
  // `bound`.
  std::optional<Branch> choose(double& bound, Levels& reasons) {
    std::optional<Branch> best;
    std::uint64_t counted = 0;
    auto consider = [&](const Item& item, std::int64_t key) {
      const Term& term = item.term;
      const int open = open_object(term);
      if (open == kNone && term.kind != Kind::apart && term.kind != Kind::choice) return;
      if (violation(term, state_) <= term.target(context_) || is_decided(key) ||
          problem_.is_constant(term))
        return;
      if (open != kNone) {
        if (!best) best = turn_choice(open);
        if (!best && is_open(term.b)) best = turn_choice(term.b);
        return;
      }
      double least = kInfinity;
      for_each_option(term, [&](const Option& option) { least = std::min(least, option.rise); });
      budget_.spend(8);
      if (!best || least > best->rise) best = Branch{item, key, least};
      const std::uint64_t objects =
          term.kind == Kind::apart ? 1ull << term.a % 64 | 1ull << term.b % 64 : 0;
      if (objects && !(counted & objects))
        counted |= objects, bound += least, reasons |= item.levels;
    };
    for (int index = 0; index < static_cast<int>(items_.size()); ++index) {
      if (items_[index].term.kind != Kind::difference) consider(items_[index], index);
    }
    budget_.spend(couples_.size() / 4);
    int source = static_cast<int>(problem_.terms.size()) - 1;
    for (const auto& [a, b, extent] : couples_) {
      ++source;
      if (((state_.centre(a) - state_.centre(b)).cwiseAbs() - extent).maxCoeff() >= 0) continue;
      problem_.for_each_pair_term(a, b, [&](Term term) {
        if (std::exchange(term.corner_a, 0) < 0) return;  // one term serves for both corners
        consider({term, 0, source}, std::int64_t{source + 1} << 32 | term.rule);
      });
    }
    return best;
  }

  // ---- The tree ----

  static Term side(Term term, const Option& option, double lower, double upper) {
    term.corner_a = 0, term.lower = lower, term.upper = upper;
    if (option.normal.z() == 0) {
      term.kind = Kind::plane, term.nx = option.normal.x(), term.ny = option.normal.y();
    } else {
      term.kind = Kind::difference, term.first = term.second = 2;
      if (option.normal.z() < 0) std::swap(term.a, term.b);
    }
    return term;
  }

  Levels explore(int depth) {
    if (const auto reasons = solve_node()) return *reasons;
    double bound = set_.cost;
    Levels reasons = 0;
    const std::optional<Branch> branch = choose(bound, reasons);
    if (!branch) {
      best_ = state_.x, best_cost_ = goal_ == Goal::any ? 0 : set_.cost;
      return active_levels();
    }
    if (best_cost_ < kInfinity && beaten(bound)) return reasons | active_levels();
    if (depth == kDeepest) budget_.spend(budget_.left() + 1);

    const auto& [term, levels, source] = branch->item;
    const std::size_t first = options_.size(), items = items_.size(), pins = pinned_.size();
    for_each_option(term, [&](const Option& option) {
      options_.insert(std::ranges::upper_bound(options_.begin() + first, options_.end(),
                                               option.rise, {}, &Option::rise),
                      option);
    });
    const Levels level = Levels{1} << std::min(depth, kSharedLevel);
    const Levels pin_levels = pin_levels_, here = active_levels();
    const ActiveSet::Mark mark = set_.save();
    decided_.push_back(branch->key);

    reasons = levels | pin_levels;
    bool jumped = false;
    for (std::size_t k = first; k < options_.size() && !jumped && !budget_.exhausted(); ++k) {
      const Option option = options_[k];
      if (beaten(mark.cost + option.rise)) {
        reasons |= here;
        break;
      }
      if (k > first) set_.restore(mark);
      if (k > first && problem_.turning()) state_.refresh();
      const std::size_t before = items_.size();
      if (term.kind == Kind::apart) {
        items_.push_back({side(term, option, option.need, kInfinity), levels | level, source});
      } else {
        for (const Term& part : problem_.options_of(term)[option.index])
          items_.push_back({part, levels | level, source});
      }
      const Levels found = explore(depth + 1);
      items_.resize(before), pinned_.resize(pins), pin_levels_ = pin_levels;
      jumped = !(found & level);
      reasons = jumped ? found : reasons | found;
      // Later options need not cover again what this side has covered.
      if (term.kind == Kind::apart && !term.soft()) {
        items_.push_back({side(term, option, -kInfinity, option.need), levels | level, source});
      }
    }
    blamed_[source] = blamed_[source] || !jumped;
    set_.discard(mark);
    decided_.pop_back(), options_.resize(first), items_.resize(items);
    return depth < kSharedLevel ? reasons & ~level : reasons;
  }

  Core core() const {
    Core terms;
    for (std::size_t source = 0; source < blamed_.size(); ++source) {
      if (!blamed_[source]) continue;
      if (source < problem_.terms.size()) {
        terms.push_back(problem_.terms[source]);
        continue;
      }
      const Couple& couple = couples_[source - problem_.terms.size()];
      problem_.for_each_pair_term(couple.a, couple.b,
                                  [&](const Term& term) { terms.push_back(term); });
    }
    std::erase_if(terms, [](const Term& term) { return term.soft(); });
    return terms;
  }

  const Problem& problem_;
  Goal goal_;
  Budget& budget_;
  const Context& context_;
  State state_;
  ActiveSet set_;
  std::vector<Item> items_;
  std::vector<Couple> couples_;
  std::vector<Option> options_;  // of every open branch
  std::vector<std::int64_t> decided_;
  std::vector<int> pinned_;
  Levels pin_levels_ = 0;
  std::vector<char> blamed_;  // by source
  Vector best_;
  double best_cost_ = kInfinity;
};

}  // namespace

Proposal search(const Problem& problem, Goal goal, Budget& budget, const Context& context) {
  return Search(problem, goal, budget, context).run();
}

}  // namespace ontonet
