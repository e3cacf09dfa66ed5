#include "solver/local/replace.hpp"

#include "proof/legality.hpp"
#include "solver/local/placer.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

Vec3 start_of(const Problem& problem, int object) {
  Vec3 start = Vec3::Zero();
  for (int k = 0; k < std::min(problem.space, 3); ++k)
    start[k] = problem.start[problem.variable(object, k)];
  return start;
}

double length_of_move(const State& state, int object) {
  return (state.centre(object) - start_of(state.problem, object)).norm() +
         state.problem.bodies[object].arm * std::abs(state.turn(object));
}

bool has_gone_far(const State& state, int object) {
  const double size = state.problem.bodies[object].size + state.problem.widest_gap;
  return length_of_move(state, object) > options::places::kFar * size;
}

bool is_worth_a_look(const State& state) {
  using namespace options::places;
  const Problem& problem = state.problem;
  const bool round = problem.traits.balls && std::ranges::none_of(problem.bodies, &Body::box);
  const int few = problem.traits.differences ? options::plan::kLargestSearched : kFew;
  if (problem.size() <= few && !round) return true;
  double all = 0, far = 0;
  for (int object = 0; object < problem.size(); ++object) {
    const Body& body = problem.bodies[object];
    const double move = length_of_move(state, object);
    const double diameter = std::max(2 * body.arm, body.size) + problem.widest_gap;
    if (move > kStranded * diameter) return true;
    all += square(move),
        far += square(move) > square(kFar) * body.size * diameter ? square(move) : 0;
  }
  return far >= kLeastStrayed * all || problem.traits.soft || problem.traits.choices;
}

// At a local optimum, an object has a nearer place only beyond something that pushes it. For a box,
// another side of that must lie within its move of its start. A ball must have gone far.
std::vector<char> find_doubtful(const State& state, std::span<const Push> pushes) {
  const Problem& problem = state.problem;
  const bool plain = !problem.turning() && !problem.traits.choices && !problem.traits.soft;
  std::vector<char> doubtful(problem.size(), !plain || pushes.empty());
  auto judge = [&](const Term& term, bool paired) {
    if (Problem::is_convex(term)) return;
    problem.for_each_object(term, [&](int object) {
      if (term.kind != Kind::apart) {
        doubtful[object] |= term.kind != Kind::radial || !paired || has_gone_far(state, object);
        return;
      }
      const int other = term.a + term.b - object;
      const Vec3 offset = start_of(problem, object) - state.centre(other);
      const double reach = options::places::kClearly * length_of_move(state, object);
      const Pair pair = state.pair(object, other);
      for_each_axis(pair, 0, [&](const SeparatingAxis& axis) {
        const double need = axis.need + term.lower, now = axis.normal.dot(pair.offset);
        for (double sense : {1, -1}) {
          doubtful[object] |= sense * now < need - 2 * term.tolerance &&
                              need - sense * axis.normal.dot(offset) < reach;
        }
      });
    });
  };
  for (const Push& push : plain ? pushes : pushes.first(0)) {
    if (push.index != kNone) {
      judge(problem.terms[push.index], false);
    } else {
      problem.for_each_pair_term(push.a, push.b, [&](const Term& term) { judge(term, true); });
    }
  }
  return doubtful;
}

// Those of the doubtful objects that cost something, the furthest first.
std::vector<int> list_strays(const State& state, const std::vector<char>& doubtful) {
  std::vector<std::pair<double, int>> strays;
  for (int object = 0; object < state.problem.size(); ++object) {
    if (!doubtful[object] || state.problem.bodies[object].fixed) continue;
    const double move = length_of_move(state, object);
    if (move > 0 || state.problem.traits.soft) strays.emplace_back(-move, object);
  }
  std::ranges::sort(strays);
  std::vector<int> objects;
  for (auto [move, object] : strays) objects.push_back(object);
  return objects;
}

class Improver {
 public:
  Improver(State& state, const Context& context)
      : state_(state),
        problem_(state.problem),
        context_(context),
        placer_(state, context),
        total_(problem_.cost_of_moves(state.x)) {}

  // Each kind of move costs more than the one before, and has work of its own.
  bool run(std::vector<char> doubtful) {
    doubtful_ = std::move(doubtful);
    for (int pass = 0; pass < options::places::kPasses; ++pass) {
      const double before = gained_;
      std::vector<int> strays = list_strays(state_, doubtful_);
      sweep(strays, &Improver::swap, spent_[0]);
      sweep(strays, &Improver::jump, spent_[1]);
      std::erase_if(strays, [&](int object) { return !has_gone_far(state_, object); });
      if (pass == 0 || gained_ == before) sweep(strays, &Improver::evict, spent_[2]);
      if (gained_ == before) break;
    }
    return gained_ > 0;
  }

 private:
  struct Account {
    double work = 0, gain = 0;
  };
  auto pose(int object) { return state_.x.segment(problem_.variable(object, 0), problem_.stride); }
  void restore(int object, const Vector& saved) {
    pose(object) = saved;
    if (problem_.turns(object)) state_.refresh_turn(object);
  }
  double most_work() const { return options::places::kWorkOfOne * placer_.share_of_work(); }

  // Moves that pay earn more work.
  void sweep(std::span<const int> objects, double (Improver::*move)(int), Account& account) {
    using namespace options::places;
    const double base = placer_.share_of_work() * (kMoveWork + kMoveWorkEach * problem_.size());
    for (int object : objects) {
      const double earned = std::min(kMostEarned, 1 + kEarned * account.gain / total_);
      if (account.work > base * earned || context_.expired()) return;
      if (!placer_.can_place(object)) continue;
      const Vec3 from = state_.centre(object);
      const double before = placer_.work(), gain = (this->*move)(object);
      // Those that it held back may now close up.
      if (gain > 0)
        placer_.find_near(object, from, problem_.bodies[object].size / 8,
                          [&](int other) { return doubtful_[other] = true, false; });
      account.work += placer_.work() - before, account.gain += gain, gained_ += gain;
    }
  }

  // Each of these returns what it gained.

  double jump(int object) {
    const double cost = placer_.cost_of(object);
    if (cost == kInfinity) return 0;
    placer_.lift(object);
    const double found = placer_.place(object, cost * options::places::kClearly, most_work());
    placer_.put_down(object);
    return std::max(cost - found, 0.0);
  }

  // Of moving two objects at once. `move` is given them lifted, and the cost that it must beat; it
  // leaves the first held, and returns the new cost.
  template <class Move>
  double try_pair(int a, int b, Move&& move) {
    const Vector saved[] = {pose(a), pose(b)};
    double cost = placer_.cost_of(b);
    placer_.lift(b);
    cost += placer_.cost_of(a);
    placer_.lift(a);
    const double ceiling = cost * options::places::kClearlyForTwo;
    const double found = cost < kInfinity ? move(ceiling) : kInfinity;
    if (!(found < ceiling)) restore(a, saved[0]), restore(b, saved[1]);
    placer_.put_down(a), placer_.put_down(b);
    return found < ceiling ? cost - found : 0;
  }

  // Trades places with the neighbour, of its place or of its start, that promises most.
  double swap(int a) {
    const int axes = std::min(problem_.space, 3);
    auto gain_of = [&](int b) {
      double gain = 0;
      for (int k = 0; k < axes; ++k) {
        const int i = problem_.variable(a, k), j = problem_.variable(b, k);
        if (problem_.mobility[i] * problem_.mobility[j] == 0) continue;
        for (auto [own, other] : {std::pair(i, j), std::pair(j, i)}) {
          gain += (square(state_.x[own] - problem_.start[own]) -
                   square(state_.x[other] - problem_.start[own])) /
                  problem_.mobility[own];
        }
      }
      return gain;
    };
    partners_.clear();
    const Vec3 here = state_.centre(a), start = start_of(problem_, a);
    for (const Vec3& centre : {here, start}) {
      placer_.find_near(a, centre, problem_.bodies[a].size / 2, [&](int b) {
        if (const double gain = gain_of(b); gain > 0 && placer_.can_place(b))
          partners_.emplace_back(-gain, b);
        return false;
      });
    }
    std::ranges::sort(partners_);
    partners_.erase(std::ranges::unique(partners_).begin(), partners_.end());
    for (auto [loss, b] : partners_) {
      const double gain = try_pair(a, b, [&](double) {
        for (int k = 0; k < axes; ++k) {
          const int i = problem_.variable(a, k), j = problem_.variable(b, k);
          if (problem_.mobility[i] * problem_.mobility[j] > 0) std::swap(state_.x[i], state_.x[j]);
        }
        const double own = placer_.cost_of(a);
        placer_.hold(a);
        return own < kInfinity ? own + placer_.cost_of(b) : own;
      });
      if (gain > 0) return gain;
    }
    return 0;
  }

  // Takes the place of an object that stands on its start, which then looks for another.
  double evict(int a) {
    partners_.clear();
    const Vec3 start = start_of(problem_, a);
    placer_.find_near(a, start, 0, [&](int b) {
      if (placer_.can_place(b)) partners_.emplace_back((state_.centre(b) - start).norm(), b);
      return false;
    });
    std::ranges::sort(partners_);
    partners_.resize(std::min(partners_.size(), options::places::kMostEvicted));
    const double cost = placer_.cost_of(a) * options::places::kClearly;
    for (auto [distance, b] : partners_) {
      const double gain = try_pair(a, b, [&](double ceiling) {
        const double own = placer_.place(a, cost, most_work());
        placer_.hold(a);
        return own < ceiling ? own + placer_.place(b, ceiling - own, most_work()) : kInfinity;
      });
      if (gain > 0) return gain;
    }
    return 0;
  }

  State& state_;
  const Problem& problem_;
  const Context& context_;
  Placer placer_;
  double total_, gained_ = 0;
  Account spent_[3];
  std::vector<char> doubtful_;
  std::vector<std::pair<double, int>> partners_;
};

}  // namespace

Proposal re_place(const Job& job, std::span<const Push> pushes) {
  State state(job.problem, *job.guess);
  if (!is_worth_a_look(state)) return {};
  std::vector<char> doubtful = find_doubtful(state, pushes);
  if (list_strays(state, doubtful).empty()) return {};
  return Improver(state, job.context).run(std::move(doubtful)) ? Proposal{std::move(state.x)}
                                                               : Proposal{};
}

}  // namespace ontonet
