#include "solver/records/blanks.hpp"

#include "model/evaluate.hpp"
#include "solver/options.hpp"

namespace ontonet::records {

Blanks::Blanks(Posed& posed) : posed_(posed), known_(posed.state.x) {
  for (const Term& term : posed.problem.terms) {
    if (term.kind == Kind::choice || (term.straight() && term.lower == term.upper))
      telling_.push_back(&term);
  }
  lowest_ = highest_ = known_;
}

void Blanks::hide_unforced(const Vector& given) {
  for (int k = unknown_ = 0; k < given.size(); ++k) {
    const Cell& cell = posed_.problem.cells[k];
    lowest_[k] = cell.lowest, highest_[k] = cell.highest;
    if (std::isnan(given[k]) && cell.lowest < cell.highest) known_[k] = given[k], ++unknown_;
  }
  for (int before = 0; unknown_ > 0 && std::exchange(before, unknown_) != unknown_;) {
    equalities_.clear();
    for (const Term* term : telling_) learn_from(*term);
    if (unknown_ == before && equalities_.size() > 1) eliminate();
  }
}

void Blanks::reveal(int variable) {
  unknown_ -= std::isnan(std::exchange(known_[variable], posed_.problem.start[variable]));
}

// From a term that must hold.
void Blanks::learn_from(const Term& term) {
  const Problem& problem = posed_.problem;
  if (term.kind == Kind::choice) {
    const std::vector<Term>* only = nullptr;
    for (const auto& option : problem.options_of(term)) {
      if (posed_.shortfall(option) < 0 && std::exchange(only, &option)) return;
    }
    if (only) std::ranges::for_each(*only, [&](const Term& part) { learn_from(part); });
    return;
  }
  int count = 0, last = kNone;
  evaluate(term, posed_.state, [&](int variable, double) {
    if (std::isnan(known_[variable])) ++count, last = variable;
  });
  if (count > 1 && term.lower == term.upper) equalities_.push_back(&term);
  if (count != 1) return;
  if (term.kind == Kind::difference && term.b == kNone) {
    lowest_[last] = std::max(lowest_[last], term.lower / term.nx);
    highest_[last] = std::min(highest_[last], term.upper / term.nx);
  }
  if (term.lower == term.upper || lowest_[last] >= highest_[last]) reveal(last);
}

// In reduced echelon form, a cell is forced if some row has no other.
void Blanks::eliminate() {
  Eigen::MatrixXd& rows = matrix_;  // one in each column
  rows.setZero(known_.size(), std::ssize(equalities_));
  for (int row = 0; row < rows.cols(); ++row) {
    evaluate(*equalities_[row], posed_.state, [&](int variable, double slope) {
      if (std::isnan(known_[variable])) rows(variable, row) = slope;
    });
  }
  for (int row = 0, pivot = 0; row < rows.cols(); ++row) {
    if (rows.col(row).cwiseAbs().maxCoeff(&pivot) == 0) continue;
    for (int other = 0; other < rows.cols(); ++other) {
      const double share = rows(pivot, other) / rows(pivot, row);
      for (int k = 0; k < rows.rows() && other != row && share != 0; ++k) {
        const double rest = rows(k, other) - share * rows(k, row);
        rows(k, other) =
            std::abs(rest) > options::search::kNegligible * std::abs(rows(k, other)) ? rest : 0;
      }
    }
  }
  for (int row = 0, only = 0; row < rows.cols(); ++row) {
    if ((rows.col(row).array() != 0).count() == 1)
      rows.col(row).cwiseAbs().maxCoeff(&only), reveal(only);
  }
}

}  // namespace ontonet::records
