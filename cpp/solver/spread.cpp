// Lets a pile flow like a fluid that slowly stiffens: heavy-ball descent on
//   ½·cost + ½·ρ·Σ overlap², with ρ rising at each step.
// For upright boxes the overlap is the shared volume, scaled to a length. Unlike the depth, that
// presses on every side, so wide boxes spread into a disc and not into a tower.
#include "solver/spread.hpp"

#include <bit>
#include <map>

#include "model/evaluate.hpp"
#include "runtime/groups.hpp"
#include "runtime/random.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using namespace options::spread;

struct Couple {
  int a, b;
  Vec3 need;     // the offset that parts them, on each axis
  double size;   // of the smaller
  double scale;  // turns a volume into a length; 0 unless both are upright boxes
};

class Fluid {
 public:
  Fluid(const Problem& problem, const Vector& from, const Context& context)
      : problem_(problem),
        context_(context),
        axes_(std::min(problem.space, 3)),
        state_(problem, from) {}

  Vector run() {
    const Vector& mobility = problem_.mobility;
    Vector top = Vector::Zero(mobility.size()), velocity = top, force, stiffness;
    Random random(0);
    for (int object = 0; object < problem_.size(); ++object) {
      for (int k = 0; k < problem_.space; ++k) {
        const int variable = problem_.variable(object, k);
        if (mobility[variable] > 0) top[variable] = kTopSpeed * problem_.bodies[object].size;
        state_.x[variable] += 0.1 * top[variable] * random.centred();  // parts coincident bodies
      }
    }
    const Vector mass = (mobility.array() > 0).select(mobility.cwiseInverse(), 1);
    double rho = kFirstRho * mass.mean();
    // Pressure crosses a pile in a number of steps that grows with its width.
    const int steps = 600 + static_cast<int>(20 * std::pow(problem_.size(), 1.0 / axes_));
    auto push = [&](double amount, int variable, double slope) {
      force[variable] += rho * amount * slope;
      stiffness[variable] += 2 * rho * square(slope);
    };
    for (int step = 0; step < std::min(steps, 5000) && !context_.expired(); ++step) {
      if (step == 0 || has_strayed()) relist(kSkin);
      force = mass.cwiseProduct(problem_.start - state_.x), stiffness = mass.array() + rho;
      double sum = 0, sum_of_squares = 0;
      for (const Couple& couple : couples_) {
        if (const double amount = overlap(couple, push); amount > 0)
          sum += amount / couple.size, sum_of_squares += square(amount / couple.size);
      }
      for (const Term& term : problem_.terms) {
        if (!term.soft() && term.kind < Kind::heading) correct(term, push);
      }
      if (sum_of_squares <= kSlight * sum) break;
      velocity = (kMomentum * velocity + kStep * force.cwiseQuotient(stiffness))
                     .cwiseMin(top)
                     .cwiseMax(-top);
      state_.x += velocity;
      rho = std::min(rho * kStiffening, 1e9 * mass.mean());
    }
    restore_order();
    return std::move(state_.x);
  }

 private:
  // Like bodies that can only slide along one line are nearest in the order of their starts. The
  // flow mixes them, so their places are dealt out again.
  void restore_order() {
    auto line_of = [&](int object) {
      const unsigned free = ~problem_.locked_axes(object, object) & ((1u << axes_) - 1);
      return std::has_single_bit(free) ? problem_.variable(object, std::countr_zero(free)) : kNone;
    };
    Components columns(problem_.size());
    for (const auto& [a, b, need, size, scale] : couples_) {
      const int i = line_of(a), j = line_of(b), axis = i % problem_.stride;
      if (i == kNone || j == kNone || axis != j % problem_.stride) continue;
      Vec3 depth = need - (state_.centre(a) - state_.centre(b)).cwiseAbs();
      depth[axis] = 1;
      if (depth.minCoeff() > 0) columns.join(a, b);
    }
    std::map<std::tuple<int, double, double>, std::vector<int>> alike;  // variables
    for (int object = 0; object < problem_.size(); ++object) {
      if (columns.size(object) == 1) continue;
      const int variable = line_of(object);
      const Vec3 half = upright_half(problem_.bodies[object], state_.right(object));
      alike[{columns.root(object), half[variable % problem_.stride], problem_.mobility[variable]}]
          .push_back(variable);
    }
    for (auto& [kind, variables] : alike) {
      Vector places = state_.x(variables);
      std::ranges::sort(places);
      std::ranges::stable_sort(variables, {},
                               [&](int variable) { return problem_.start[variable]; });
      state_.x(variables) = places;
    }
  }

  // Both return the amount by which something is off, and call push(amount, variable, slope).
  template <class Push>
  double correct(const Term& term, Push&& push) const {
    const double value = value_of(term, state_),
                 amount = std::clamp(value, term.lower, term.upper) - value;
    if (amount != 0)
      evaluate(term, state_, [&](int variable, double slope) { push(amount, variable, slope); });
    return amount;
  }

  template <class Push>
  double overlap(const Couple& couple, Push&& push) const {
    const Vec3 offset = state_.centre(couple.a) - state_.centre(couple.b);
    const Vec3 depth = couple.need - offset.cwiseAbs();
    if (depth.minCoeff() <= 0) return 0;
    double amount = couple.scale * depth.prod();
    if (couple.scale == 0) {
      problem_.for_each_pair_term(couple.a, couple.b, [&](const Term& term) {
        if (!term.soft()) amount = std::max(amount, correct(term, push));
      });
      return amount;
    }
    for (int k = 0; k < axes_; ++k) {
      const double slope = std::copysign(amount / depth[k], offset[k]);
      push(amount, problem_.variable(couple.a, k), slope);
      push(amount, problem_.variable(couple.b, k), -slope);
    }
    return amount;
  }

  bool has_strayed() const {
    for (int object = 0; object < problem_.size(); ++object) {
      const int first = problem_.variable(object, 0);
      const double moved = (state_.x.segment(first, axes_) - listed_at_.segment(first, axes_))
                               .lpNorm<Eigen::Infinity>();
      if (moved > 2 * kSkin * problem_.bodies[object].size) return true;
    }
    return false;
  }

  void relist(double skin) {
    listed_at_ = state_.x;
    couples_.clear();
    auto can_move = [&](int a, int b) {
      return !problem_.bodies[a].fixed || !problem_.bodies[b].fixed;
    };
    for (auto [a, b] : find_neighbours(state_.bounds(skin, context_), can_move, context_).pairs) {
      double gap = -kInfinity;
      bool boxes = true;
      problem_.for_each_pair_term(a, b, [&](const Term& term) {
        if (!term.soft())
          gap = std::max(gap, term.kind == Kind::radial ? problem_.widest_gap : term.lower);
        boxes &= term.kind == Kind::apart;
      });
      if (gap == -kInfinity) continue;
      const Body &one = problem_.bodies[a], &other = problem_.bodies[b];
      Couple couple{
          a, b,
          (upright_half(one, state_.right(a)) + upright_half(other, state_.right(b))).array() + gap,
          std::min(one.size, other.size), 0};
      for (int k = axes_; k < 3; ++k) couple.need[k] = 1;
      if (boxes && one.upright() && other.upright())
        couple.scale = couple.size / couple.need.prod();
      couples_.push_back(couple);
    }
  }

  const Problem& problem_;
  const Context& context_;
  int axes_;
  State state_;
  Vector listed_at_;
  std::vector<Couple> couples_;
  std::vector<Entry> gradient_;
};

}  // namespace

bool is_deep(const State& state, std::span<const std::pair<int, int>> pairs) {
  const Problem& problem = state.problem;
  std::vector<float> cover(problem.size());
  std::vector<Vec3> halves(problem.size());
  for (int object = 0; object < problem.size(); ++object)
    halves[object] = upright_half(problem.bodies[object], state.right(object));
  for (auto [a, b] : pairs) {
    const Vec3 need = halves[a] + halves[b];
    const Vec3 offset = state.centre(a) - state.centre(b);
    if ((need - offset.cwiseAbs()).minCoeff() + problem.widest_gap < 0) continue;
    const bool round = !problem.bodies[a].box && !problem.bodies[b].box;
    double share = 1;  // 1 if they coincide, and 0 if they touch
    for (int k = 0; k < std::min(problem.space, 3); ++k) {
      share *= std::max(
          0.0, 1 - (round ? offset.norm() : std::abs(offset[k])) / (need[k] + problem.widest_gap));
    }
    bool covered = false;
    if (share > 0)
      problem.for_each_pair_term(a, b, [&](const Term& term) { covered |= !term.soft(); });
    if (covered) cover[a] += static_cast<float>(share), cover[b] += static_cast<float>(share);
  }
  const auto buried = std::ranges::count_if(cover, [](float share) { return share > kBuried; });
  return buried > 2 &&
         8 * buried > std::ranges::count_if(cover, [](float share) { return share > 0; });
}

Vector spread(const Problem& problem, const Vector& from, const Context& context) {
  return Fluid(problem, from, context).run();
}

}  // namespace ontonet
