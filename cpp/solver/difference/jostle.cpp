#include "solver/difference/jostle.hpp"

#include "solver/difference/sides.hpp"
#include "solver/options.hpp"

namespace ontonet {

namespace jostling = options::jostle;

Jostle::Jostle(const Problem& problem, const Context& context)
    : problem_(problem),
      context_(context),
      budget_(context, context.work(jostling::kWork + jostling::kWorkEach * problem.size())),
      axes_(std::min(problem.space, 3)),
      state_(problem, problem.start),
      rho_(jostling::kFirstRho) {
  const auto free = problem.mobility.array() > 0;
  std::tie(lowest_, highest_) = problem.hard_bounds();
  lowest_ = free.select(lowest_, problem.start), highest_ = free.select(highest_, problem.start);
  mass_ = free.select(problem.mobility.cwiseInverse(), 0);
  mass_ *= static_cast<double>(free.count()) / mass_.sum();
  for (const Term& term : problem.terms) {
    if (term.b != kNone && !problem.is_constant(term)) {
      rows_.push_back({problem.variable(term.a, term.first), problem.variable(term.b, term.second),
                       term.lower / term.nx, term.upper / term.nx});
    }
  }
}

void Jostle::relist() {
  auto relevant = [&](int a, int b) { return problem_.is_kept_apart(a, b); };
  auto pairs = find_neighbours(state_.bounds(jostling::kSkin, context_), relevant, context_).pairs;
  auto key = [](const Couple& couple) { return std::pair(couple.a, couple.b); };
  std::erase_if(couples_, [](const Couple& couple) {
    return couple.push.isZero(0) && couple.shunned.maxCoeff() < jostling::kForgotten;
  });
  const std::size_t kept = couples_.size();
  std::ranges::sort(pairs);
  const Sides sides(problem_);
  for (auto [a, b] : pairs) {
    if (std::ranges::binary_search(std::span(couples_).first(kept), std::pair(a, b), {}, key))
      continue;
    if (const Term pair = sides.term(a, b); pair.a != kNone)
      couples_.push_back({a, b, (sides.halves[a] + sides.halves[b]).array() + pair.lower});
  }
  std::ranges::inplace_merge(couples_, couples_.begin() + kept, {}, key);
  budget_.spend(8 * pairs.size());
}

template <int Axes>
void Jostle::step() {
  using namespace jostling;
  Vector& x = state_.x;
  const double wear = kWear * (1 + steps_ / kImpatience);
  force_ = mass_.cwiseProduct(problem_.start - x) / rho_, load_.setZero(x.size());
  // `wanted` is the move that would put the offset, less the old push, within its bounds.
  auto press = [&](int plus, int minus, double wanted, double& push) {
    if (wanted == 0 && push == 0) return;
    force_[plus] += wanted - push / 2, force_[minus] -= wanted - push / 2;
    load_[plus] += wanted != 0, load_[minus] += wanted != 0;
    push += kUptake * (wanted - push);
  };
  for (Couple& couple : couples_) {
    const int a = problem_.variable(couple.a, 0), b = problem_.variable(couple.b, 0);
    double wanted[Axes], least = kInfinity, depth = 0;
    int side = kNone;
    for (int k = 0; k < Axes; ++k) {
      const double offset = x[a + k] - x[b + k] - couple.push[k],
                   deep = couple.need[k] - std::abs(offset);
      const double price = deep * (1 + (couple.shunned[k] *= kMemory));
      wanted[k] = std::copysign(deep, offset);
      if (price < least && (mass_[a + k] + mass_[b + k] > 0 || deep <= 0))
        least = price, depth = deep, side = k;
    }
    if (depth > 0) couple.shunned[side] += 2 * wear * depth / couple.need[side];
    for (int k = 0; k < Axes; ++k) {
      press(a + k, b + k, depth > 0 && k == side ? wanted[k] : 0, couple.push[k]);
      if (std::abs(couple.push[k]) < 1e-9 * couple.need[k]) couple.push[k] = 0;
    }
  }
  for (auto& [plus, minus, lower, upper, push] : rows_) {
    const double offset = x[plus] - x[minus] - push;
    press(plus, minus, std::clamp(offset, lower, upper) - offset, push);
  }
  const auto inertia = (kInertiaEach * load_.array()).max(kInertia) + mass_.array() / rho_;
  x = (x.array() + force_.array() / inertia).matrix().cwiseMax(lowest_).cwiseMin(highest_);
  rho_ *= kStiffening, ++steps_;
}

// With each pair on its shallowest side, pushes everything as low as it can go.
bool Jostle::chains_fit() {
  std::vector<Row> links;
  for (const Couple& couple : couples_) {
    const Vec3 offset = state_.centre(couple.a) - state_.centre(couple.b);
    double least = kInfinity;
    Row link{};
    for (int k = 0; k < axes_; ++k) {
      int plus = problem_.variable(couple.a, k), minus = problem_.variable(couple.b, k);
      const double depth = 1 - std::abs(offset[k]) / couple.need[k];
      if (offset[k] < 0) std::swap(plus, minus);
      if (depth < least && (mass_[plus] + mass_[minus] > 0 || depth <= 0))
        least = depth, link = {plus, minus, couple.need[k] * (1 - 1e-9), 0};
    }
    if (least > jostling::kShallow) return false;
    links.push_back(link);
  }
  for (const Row& row : rows_) {
    const double give = 1e-9 * problem_.bodies[row.plus / problem_.stride].size;
    links.push_back({row.plus, row.minus, row.lower - give, 0});
    links.push_back({row.minus, row.plus, -row.upper - give, 0});
  }
  std::ranges::sort(links, {}, [&](const Row& link) {
    return std::tuple(state_.x[link.minus], link.minus, link.plus);
  });
  Vector low = lowest_;
  for (int pass = 0; pass < jostling::kMostPasses && budget_.spend(links.size()); ++pass) {
    bool raised = false;
    for (const Row& link : links) {
      if (!(low[link.minus] + link.lower > low[link.plus])) continue;
      raised = true;
      if ((low[link.plus] = low[link.minus] + link.lower) > highest_[link.plus]) return false;
    }
    if (!raised) return true;
  }
  return false;
}

Vector Jostle::next() {
  const double most_steps = context_.effort * jostling::kMostSteps;
  while (steps_ < most_steps && !budget_.exhausted()) {
    if (steps_ == 0) relist();
    for (int k = 0; k < jostling::kStepsPerList; ++k) {
      axes_ == 3 ? step<3>() : (axes_ == 2 ? step<2>() : step<1>());
      budget_.spend(couples_.size() + rows_.size() + problem_.size());
    }
    relist();
    if (chains_fit()) return state_.x;
  }
  return {};
}

}  // namespace ontonet
