#include "solver/records/part.hpp"

#include "model/tolerance.hpp"

namespace ontonet::records {

Posed::Posed(const Part& part, std::span<const Source> sources, const Context& context)
    : problem(part.problem),
      state(problem, problem.start),
      part_(part),
      sources_(sources),
      context_(context) {
  problem.earlier_moves.setZero(problem.start.size());
  auto note = [&](std::vector<Term>& terms) {
    for (Term& term : terms) {
      const double margin = sources[term.rule].margin, sense = term.lower > -kInfinity ? 1 : -1;
      if (margin == 0) continue;
      strict_.push_back({&term, sense, term.bound(sense) - sense * margin, margin,
                         &terms == &problem.terms && term.kind == Kind::difference});
    }
  };
  note(problem.terms), std::ranges::for_each(problem.options, note);
}

// A strict comparison is the opposite of one that is not: it holds where it is true by more than
// rounding. So a row that is nearer than the margin keeps its own, and a tie needs a wide one.
void Posed::pose(const Vector& row) {
  for (int k = 0; k < row.size(); ++k) {
    const Column& column = part_.columns[k];
    const double cell = state.x[k] = row[k];
    problem.start[k] = std::isnan(cell) ? column.typical : cell;
    problem.earlier_moves[k] = column.precision / kShareOfMove * std::abs(problem.start[k]);
  }
  bool ranges = false;
  for (const auto& [term, sense, bound, usual, in_range] : strict_) {
    const double room = sense * (value_of(*term, state) - bound);
    // The margin of one cell is wider than its rounding near the bound.
    const bool far = std::abs(room) > usual && term->kind == Kind::difference && term->b == kNone;
    const double rounding = far ? 0 : allowance(*term, state, context_);
    const double margin = room > rounding     ? std::min(usual, room)
                          : room >= -rounding ? std::max(usual, 4 * rounding)
                                              : usual;
    const double now = bound + sense * margin;
    ranges |= std::exchange(sense > 0 ? term->lower : term->upper, now) != now && in_range;
  }
  if (ranges) problem.find_cells();
}

double Posed::shortfall(std::span<const Term> terms) const {
  double most = -1;
  for (const Term& term : terms) most = std::max(most, shortfall(term));
  return most;
}

double Posed::shortfall(const Term& term) const {
  if (term.kind == Kind::choice) {
    double least = kInfinity;
    for (const auto& option : problem.options_of(term)) {
      if ((least = std::min(least, shortfall(option))) < 0) break;
    }
    return least;
  }
  const double amount = violation(term, state);
  if (!(amount > 0) || (term.kind != Kind::whole && is_tolerable(term, amount, state, context_, 1)))
    return -1;
  const Source& source = sources_[term.rule];
  if (term.kind == Kind::whole) return amount / term.nx;
  return source.worth == 0 ? 1 : source.worth * std::max(amount - source.margin, 0.0);
}

}  // namespace ontonet::records
