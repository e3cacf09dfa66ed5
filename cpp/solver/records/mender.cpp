#include "solver/records/mender.hpp"

#include "solver/conflict.hpp"
#include "solver/options.hpp"

namespace ontonet::records {

using namespace options::records;

Refutation refute(const Problem& problem, const Context& context) {
  if (Refutation locked(problem, context); locked) return locked;
  Budget budget(context, context.work(kWork + kWorkEach * std::ssize(problem.terms)));
  Problem plain = problem;
  for (Cell& cell : plain.cells) cell.charge = Cell::kSquared;
  Refutation found(Proof(plain, search_any(plain, budget, context).evidence, context));
  Budget more(context, context.work(options::conflict::kProofWork));
  if (found) found.core = shrink_proved(plain, found.core, more, context);
  return found;
}

Mender::Mender(const Part& part, std::span<const Source> sources, const Context& context)
    : answer(part.problem.start),
      part_(part),
      context_(context),
      work_(context.work(kWork + kWorkEach * std::ssize(part.problem.terms))),
      asked_(part, sources, context),
      tried_(part, sources, context),
      audit_(tried_.problem, context),
      search_(RecordSearch::of(asked_.problem, context)),
      polisher_(RecordSearch::of(tried_.problem, context)),
      checker_(asked_.problem, context),
      blanks_(tried_),
      decimals_(answer),
      tidied_(answer) {
  for (int k = 0; k < answer.size(); ++k) {
    const Column& column = part.columns[k];
    const double digits = kDecimals - std::floor(std::log10(column.scale * column.unit));
    decimals_[k] = std::pow(10, std::max(digits, 0.0)) * column.unit;
  }
}

RecordVerdict Mender::mend(const Vector& row, const dense::Block* block, int input) {
  const bool complete = !row.hasNaN();
  if (complete) {
    tried_.pose(row);
    if (const auto kept = audit_.decide(tried_.state); ontonet::is_legal(kept.status))
      return answer = row, kept;
  }
  asked_.pose(row);
  const double paid = charge_cells(row);
  RecordVerdict verdict = solve(complete ? block : nullptr, input);
  verdict.cost += paid;
  if (complete || !ontonet::is_legal(verdict.status)) return verdict;
  blanks_.hide_unforced(row);
  for (int k = 0; k < row.size(); ++k)
    answer[k] = part_.columns[k].mobility > 0 ? tried_.state.x[k] : row[k];
  return verdict;
}

// A missing cell is free. So is a fraction where a whole number must be, once it has paid the
// charge that it cannot avoid; it stays as near as it can. Returns the sum of those charges.
double Mender::charge_cells(const Vector& row) {
  double paid = 0;
  for (int k = 0; k < row.size(); ++k) {
    const Column& column = part_.columns[k];
    Cell& cell = asked_.problem.cells[k];
    const bool missing = std::isnan(row[k]);
    cell.charge = missing ? 0 : column.charge, cell.aim = column.typical;
    asked_.problem.mobility[k] =
        missing && column.mobility == 0 ? square(column.scale) : column.mobility;
    if (cell.charge > 0 && column.mobility > 0 && cell.nearest(row[k]) != row[k])
      paid += std::exchange(cell.charge, 0), cell.aim = row[k];
  }
  return paid;
}

RecordVerdict Mender::solve(const dense::Block* block, int input) {
  const Problem& problem = asked_.problem;
  if (block) {
    answer = Vector::Map(block->y[input], answer.size());
    evidence_.clear();
    for (int row = 0; row < part_.dense->rows(); ++row) {
      const double value =
          block->multipliers[input][row] * std::abs(part_.dense->sources[row].rate);
      if (value != 0) evidence_.multipliers.push_back({value, part_.slots[row]});
    }
    evidence_.conclude(false);
    const double bound = checker_.bound(evidence_);
    if (answer.allFinite() && finish()) {
      const RecordVerdict verdict = decide_record(problem, answer, bound);
      if (verdict.status == Status::optimal) return verdict;
    }
  }
  const bool sparse = !part_.dense && problem.is_convex() &&
                      std::ssize(problem.terms) > options::plan::kLargestDense &&
                      std::ranges::none_of(problem.cells, &Cell::is_flat);
  if (sparse) return fall_back(0);
  const Vector* found = search_->find(work_);
  if (!found) {
    if (const Refutation proved = refute(problem, context_))
      return conflict = proved.core, proved.verdict;
  }
  if (!found || !(answer = *found, finish())) return fall_back(0);
  if (const auto free = decide_record(problem, answer, 0); free.status == Status::optimal)
    return free;
  const double bound = checker_.bound(search_->evidence());
  const RecordVerdict verdict = decide_record(problem, answer, bound);
  auto is_missing = [](const Cell& cell) { return cell.charge == 0; };
  if (verdict.status == Status::optimal || std::ranges::none_of(problem.cells, is_missing))
    return verdict;

  // A small missing cell in a large sum may have cost the search its precision.
  const Vector searched = answer;
  const RecordVerdict other = fall_back(bound);
  if (ontonet::is_legal(other.status) && other.cost < verdict.cost) return other;
  return is_legal(answer = searched), verdict;
}

// The whole plan, which knows only squares.
RecordVerdict Mender::fall_back(double bound) {
  const Problem& problem = asked_.problem;
  if (const Refutation locked(problem, context_); locked)
    return conflict = locked.core, locked.verdict;
  Problem plain = problem;
  for (int k = 0; k < answer.size(); ++k) {
    if (plain.cells[k].charge == 0) plain.mobility[k] *= kMissingMobility;
  }
  plain.cells.clear(), plain.classify();
  const Outcome outcome = repair_row(plain, context_, kWork, workspace_);
  const bool alike = std::ranges::none_of(problem.cells, &Cell::is_flat);
  if (ontonet::is_legal(outcome.status) && (answer = outcome.x, finish()))
    return decide_record(problem, answer, alike ? outcome.lower_bound : bound);
  if (ontonet::is_legal(outcome.status)) return {};
  conflict.clear();
  for (const Finding& finding : outcome.conflict) conflict.push_back({.rule = finding.rule});
  return {outcome.status};
}

bool Mender::is_legal(const Vector& x) {
  tried_.pose(x);
  return audit_.is_legal(tried_.state);
}

// A solver may miss a term by a share of its moves, and the answer must pass as a row that has not
// moved. So it is solved again from there: first in the cells that have changed, and then in all.
bool Mender::finish() {
  const Problem& asked = asked_.problem;
  for (int round = 0;; ++round) {
    for (int k = 0; k < answer.size(); ++k) {
      const Cell& cell = asked.cells[k];
      if (answer[k] != asked.start[k] || cell.charge == 0)
        answer[k] = cell.nearest(std::min(std::max(answer[k], cell.lowest), cell.highest));
    }
    if (round == 0 && tidy() && is_legal(tidied_)) return answer.swap(tidied_), true;
    if (is_legal(answer)) return true;
    for (int k = 0; k < answer.size(); ++k) {
      const bool changed = answer[k] != asked.start[k] || asked.cells[k].charge == 0;
      const bool priced = !asked.cells[k].is_flat();
      tried_.problem.mobility[k] = changed || priced || round > 0 ? asked.mobility[k] : 0;
    }
    if (round == kPolishes) return false;
    if (const Vector* nearer = polisher_->find(work_)) answer = *nearer;
  }
}

// Writes 0.3 for 0.30000000000000004. Returns whether that changed any cell.
bool Mender::tidy() {
  bool any = false;
  for (int k = 0; k < answer.size(); ++k) {
    const double value = answer[k], start = asked_.problem.start[k];
    tidied_[k] = value;
    if (value == start || asked_.problem.cells[k].step > 0) continue;
    const double count = value * decimals_[k], nearest = std::rint(count);
    if (std::abs(count - nearest) < kShortEnough) tidied_[k] = nearest / decimals_[k];
    if (std::abs(value - start) * decimals_[k] < kShortEnough) tidied_[k] = start;
    any |= tidied_[k] != value;
  }
  return any;
}

}  // namespace ontonet::records
