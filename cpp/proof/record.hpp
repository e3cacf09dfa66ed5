// The checks of verdict.hpp, for one record after another under the same terms.
#pragma once

#include "model/sieve.hpp"
#include "model/tolerance.hpp"
#include "proof/branches.hpp"
#include "proof/status.hpp"

namespace ontonet {

// Whether a problem's start obeys its terms, which must be hard. Whole numbers must be exact.
class RecordAudit {
 public:
  RecordAudit(const Problem& problem, const Context& context)
      : problem_(problem), context_(context), sieve_(problem) {
    for (const Term& term : problem.terms) {
      if (term.kind != Kind::choice && term.kind != Kind::whole) plain_.push_back(&term);
    }
  }

  bool is_legal(const State& start) const {
    bool legal = true;
    for (int variable = 0; variable < start.x.size(); ++variable)
      legal &= problem_.cells[variable].nearest(start.x[variable]) == start.x[variable];
    auto obeys = [&](const Term* term) { return holds(*term, start, context_); };
    if (!legal || !std::ranges::all_of(plain_, obeys)) return false;
    sieve_.for_each_suspect(start.x,
                            [&](int slot) { legal = legal && obeys(&problem_.terms[slot]); });
    return legal;
  }

 private:
  const Problem& problem_;
  const Context& context_;
  Sieve sieve_;
  std::vector<const Term*> plain_;
};

struct RecordVerdict {
  Status status;
  double cost;
};

// Of a state that the audit found legal, and a bound from the checker.
inline RecordVerdict decide_record(const Problem& problem, const Vector& x, double bound) {
  double cost = 0, rounding = 0;
  for (int variable = 0; variable < x.size(); ++variable) {
    const Cell& cell = problem.cells[variable];
    const double move = std::abs(x[variable] - problem.start[variable]);
    if (move == 0) continue;
    if (problem.mobility[variable] == 0) return {Status::unknown, 0};
    const double pull = cell.is_flat() ? 0 : move / problem.mobility[variable];
    cost += cell.is_flat() ? cell.charge : pull * move;
    rounding += kRounding * pull * std::abs(x[variable]);
  }
  return {status_of(true, cost, rounding, bound), cost};
}

}  // namespace ontonet
