#include "model/cells.hpp"

namespace ontonet {

[[gnu::always_inline]] inline Cells::Settled Cells::cheapest(int variable, double lower,
                                                             double upper) const {
  const Cell& cell = problem_.cells[variable];
  const double start = problem_.start[variable], mobility = problem_.mobility[variable];
  const double slack = kRounding * std::abs(start) + kShareOfMove * problem_.earlier_move(variable);
  const bool fits = start >= lower - slack && start <= upper + slack;
  if (mobility == 0 || (fits && cell.nearest(start) == start))
    return {lower, upper, start, fits ? 0 : kInfinity, Hold::none};

  double value = std::min(std::max(cell.is_flat() ? cell.aim : start, lower), upper);
  const double rounding = kRounding * std::abs(value);
  value = cell.nearest(value);
  if (value < lower - rounding) value += cell.step;
  if (value > upper + rounding) value -= cell.step;
  const double paid = cell.is_flat() ? cell.charge : square(value - start) / mobility;
  return {lower, upper, value, value < lower - rounding ? kInfinity : paid, Hold::none};
}

void Cells::reset() {
  cost = 0, changes_.clear();
  for (int variable = 0; variable < std::ssize(all_); ++variable) {
    const Cell& cell = problem_.cells[variable];
    const bool moves = problem_.mobility[variable] > 0;
    Settled& own = all_[variable];
    if (!cell.lone) {
      own.hold = !cell.is_flat() || !moves ? Hold::none : cell.charge > 0 ? Hold::shut : Hold::open;
    } else if (moves) {
      own = cheapest(variable, cell.lowest, cell.highest), cost += own.cost;
    } else {
      own = cheapest(variable, -kInfinity, kInfinity);  // its own terms are constant
    }
  }
}

Cells::Settled Cells::narrowed(const Term& term) const {
  const int variable = problem_.variable_of(term);
  const Settled& own = all_[variable];
  return cheapest(variable, std::max(own.lower, term.lower / term.nx),
                  std::min(own.upper, term.upper / term.nx));
}

void Cells::narrow(const Term& term) {
  const Settled now = narrowed(term);
  Settled& own = change(problem_.variable_of(term));
  if (cost < kInfinity) cost += now.cost - own.cost;
  own = now;
}

void Cells::undo(const Mark& mark) {
  for (; changes_.size() > mark.changes; changes_.pop_back())
    all_[changes_.back().first] = changes_.back().second;
  cost = mark.cost;
}

Price Cells::price(std::span<const Term> terms, const State& state, const Context& context) const {
  Price dearest;
  for (const Term& term : terms) {
    const Price own = price(term, state, context);
    if (std::tie(own.rise, own.effort) > std::tie(dearest.rise, dearest.effort)) dearest = own;
  }
  return dearest;
}

Price Cells::price(const Term& term, const State& state, const Context& context) const {
  constexpr double kLeast = std::numeric_limits<double>::min();
  if (is_lone(term)) {
    const int variable = problem_.variable_of(term);
    const Settled &own = all_[variable], now = narrowed(term);
    if (now.cost == kInfinity) return {kInfinity, kInfinity};
    if (now.value == own.value) return {};
    return {now.cost - own.cost,
            square(now.value - own.value) / problem_.mobility[variable] + kLeast,
            problem_.bit_of(variable)};
  }
  if (term.kind == Kind::choice) {
    Price least{kInfinity, kInfinity};
    for (const auto& option : problem_.options_of(term)) {
      const Price own = price(option, state, context);
      if (own.effort == 0) return {};
      least = {std::min(least.rise, own.rise), std::min(least.effort, own.effort),
               least.movers | own.movers};
    }
    return least;
  }
  if (term.kind > Kind::linear) return {0, holds(term, state, context, 0.5) ? 0 : kLeast};

  // Either a variable with a charge changes, or the others move.
  double freedom = term.softness, spread = term.softness, charged = kInfinity;
  double size = 0;  // above any that its tolerance is a share of
  std::uint64_t movers = 0;
  auto note = [&](int variable, double slope) {
    const Hold held = all_[variable].hold;
    const double own = problem_.mobility[variable] * square(slope);
    size += std::abs(slope) *
            (2 * std::abs(state.x[variable]) + std::abs(problem_.start[variable]) +
             std::abs(problem_.cells[variable].aim) + problem_.earlier_move(variable));
    if (own == 0 || held == Hold::kept) return;
    spread += own, movers |= problem_.bit_of(variable);
    if (held == Hold::none) {
      freedom += own;
    } else {
      charged = std::min(charged, held == Hold::open ? 0 : charge(variable));
    }
  };
  const double excess = term.excess(term.kind == Kind::linear ? linear(term, state, note)
                                                              : difference(term, state, note));
  const bool near = excess <= term.allowed(context) + kShareOfMove * size;
  if (excess <= 0 || (near && is_tolerable(term, excess, state, context, 0.5))) return {};
  const double squared = square(excess) + kLeast;
  return {std::min(charged, squared / freedom), squared / spread + kLeast, movers};
}

}  // namespace ontonet
