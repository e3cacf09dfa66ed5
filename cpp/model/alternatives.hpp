// The ways in which an either-or term can hold: a choice's options, the sides of two boxes, and the
// whole numbers below and above a place.
#pragma once

#include "model/cells.hpp"

namespace ontonet {

// The objects that may turn, and whose yaws exact headings have fixed.
class Pins {
 public:
  explicit Pins(State& state) : state_(state), problem_(state.problem) {}

  bool is_open(int object) const {
    return problem_.turns(object) && std::ranges::find(pinned_, object) == pinned_.end();
  }
  // An object whose yaw is open, and affects the term; or kNone.
  int open_object(const Term& term) const {
    if (!problem_.turning() || !problem_.depends_on_turn(term)) return kNone;
    return is_open(term.a) ? term.a : (is_open(term.b) ? term.b : kNone);
  }

  // If the term determines a yaw, sets it, and adds the turn's cost.
  bool take(const Term& term, double& cost) {
    if (!is_exact_heading(term) || is_open(term.a) == is_open(term.b)) return false;
    const int object = open_object(term);
    pin(term, object, state_);
    if (problem_.bodies[object].box)
      cost += problem_.cost_of_turn(object, state_.x[problem_.variable(object, problem_.dim)]);
    pinned_.push_back(object);
    return true;
  }

  std::size_t count() const { return pinned_.size(); }
  void keep(std::size_t count) { pinned_.resize(count); }

 private:
  State& state_;
  const Problem& problem_;
  std::vector<int> pinned_;
};

struct Alternative {
  int index;
  double rise;  // Σ weight·move² from the state to the nearest that obeys it, or less
  Vec3 normal = Vec3::Zero();  // of a side: normal·(x_a − x_b) ≥ need
  double need = 0;
  double effort = 0;  // in a record: as in a Price
  std::uint64_t movers = ~0ull;
};

// Moving a row's value by v costs at least v² / (aᵀWa + softness).
inline double rise_to_mend(double excess, double freedom) {
  return excess > 0 ? square(excess) / freedom : 0;
}

// The term that puts a pair on a side or, if not `taken`, keeps it off that side.
inline Term side_term(Term pair, const Alternative& side, bool taken) {
  pair.corner_a = 0;
  pair.lower = taken ? side.need : -kInfinity, pair.upper = taken ? kInfinity : side.need;
  if (side.normal.z() == 0) {
    pair.kind = Kind::plane, pair.nx = side.normal.x(), pair.ny = side.normal.y();
  } else {
    pair.kind = Kind::difference, pair.nx = 1, pair.first = pair.second = 2;
    if (side.normal.z() < 0) std::swap(pair.a, pair.b);
  }
  return pair;
}

// The term that keeps a whole number at most `steps` or, for the index 1, above that.
inline Term rounding_term(Term whole, double steps, int index) {
  const double bound = (std::floor(steps) + index) * std::exchange(whole.nx, 1);
  whole.kind = Kind::difference;
  whole.lower = index ? bound : -kInfinity, whole.upper = index ? kInfinity : bound;
  return whole;
}

// Visits the terms that an alternative assumes. A whole number is split at `steps`.
template <class Visit>
void for_each_assumption(const Term& term, double steps, const Alternative& taken,
                         const Problem& problem, Visit&& visit) {
  if (term.kind == Kind::apart) return visit(side_term(term, taken, true));
  if (term.kind == Kind::whole) return visit(rounding_term(term, steps, taken.index));
  for (const Term& part : problem.options_of(term)[taken.index]) visit(part);
}

// An alternative that locks rule out has an infinite rise. A pair's yaws must not be open.
template <class Visit>
void for_each_alternative(const Term& term, double steps, const State& state, const Pins& pins,
                          const Cells& cells, const Context& context, Visit&& visit) {
  const Problem& problem = state.problem;
  if (term.kind != Kind::apart && !problem.cells.empty()) {
    auto offer = [&](int index, std::span<const Term> parts) {
      const auto [rise, effort, movers] = cells.price(parts, state, context);
      visit(Alternative{.index = index, .rise = rise, .effort = effort, .movers = movers});
    };
    for (int index = 0; index < 2 && term.kind == Kind::whole; ++index)
      offer(index, std::array{rounding_term(term, steps, index)});
    for (int index = 0; index < term.second && term.kind == Kind::choice; ++index)
      offer(index, problem.options_of(term)[index]);
    return;
  }
  if (term.kind == Kind::choice) {
    for (int index = 0; index < term.second; ++index) {
      double most = 0;
      for (const Term& part : problem.options_of(term)[index]) {
        if (!part.straight() || pins.open_object(part) != kNone) continue;
        double freedom = part.softness;
        const double excess = part.excess(evaluate(part, state, [&](int variable, double slope) {
          freedom += problem.mobility[variable] * square(slope);
        }));
        if (freedom > 0 || !holds(part, state, context))
          most = std::max(most, rise_to_mend(excess, freedom));
      }
      visit(Alternative{index, most});
    }
    return;
  }
  const Pair pair = state.pair(term.a, term.b);
  Vec3 mobility = Vec3::Zero();
  for (int k = 0; k < std::min(problem.space, 3); ++k) {
    mobility[k] = problem.mobility[problem.variable(term.a, k)] +
                  problem.mobility[problem.variable(term.b, k)];
  }
  int index = 0;
  for_each_axis(pair, 0, [&](const SeparatingAxis& axis) {
    const double need = axis.need + term.lower, along = axis.normal.dot(pair.offset);
    const double freedom = mobility.dot(axis.normal.cwiseAbs2()) + term.softness;
    for (double sense : {1.0, -1.0}) {
      Alternative side{
          index++, rise_to_mend(need - sense * along, freedom), sense * axis.normal, need,
          0,       1ull << term.a % 64 | 1ull << term.b % 64};
      if (freedom == 0 && holds(side_term(term, side, true), state, context)) side.rise = 0;
      if (!pair.b.is_endless(side.normal)) visit(side);
    }
  });
}

}  // namespace ontonet
