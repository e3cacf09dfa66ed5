// The checks of verdict.hpp, for one record after another under the same terms.
#pragma once

#include "model/sieve.hpp"
#include "model/tolerance.hpp"
#include "proof/verdict.hpp"

namespace ontonet {

struct RecordVerdict {
  Status status = Status::unknown;
  double cost = 0;
};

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

  // Of leaving the start as it is.
  RecordVerdict decide(const State& start) const { return {status_of(is_legal(start), 0, 0, 0)}; }

 private:
  const Problem& problem_;
  const Context& context_;
  Sieve sieve_;
  std::vector<const Term*> plain_;
};

// Of a state that the audit found legal, and a bound from the checker.
inline RecordVerdict decide_record(const Problem& problem, const Vector& x, double bound) {
  double cost = 0, rounding = 0;
  for (int variable = 0; variable < x.size(); ++variable) {
    const Cell& cell = problem.cells[variable];
    const double move = std::abs(x[variable] - problem.start[variable]);
    if (move == 0) continue;
    if (problem.mobility[variable] == 0) return {};
    const double pull = cell.is_flat() ? 0 : move / problem.mobility[variable];
    cost += cell.is_flat() ? cell.charge : pull * move;
    rounding += kRounding * pull * std::abs(x[variable]);
  }
  return {status_of(true, cost, rounding, bound), cost};
}

// A term whose cells are all locked, and that they break; or none.
inline Core broken_constant(const Problem& problem, const Context& context) {
  const State start(problem, problem.start);
  for (const Term& term : problem.terms) {
    if (problem.is_constant(term) &&
        (term.kind == Kind::whole ? violation(term, start) > 0 : !holds(term, start, context)))
      return {term};
  }
  return {};
}

// Whether it is proved that no state is legal, and if so the terms that cannot hold together.
struct Refutation {
  // By the locked cells alone.
  Refutation(const Problem& problem, const Context& context)
      : core(broken_constant(problem, context)),
        verdict{status_of(false, 0, 0, core.empty() ? 0 : kInfinity)} {}
  explicit Refutation(const Proof& proof)
      : core(proof.cores.empty() ? Core{} : proof.cores[0]),
        verdict{status_of(false, 0, 0, proof.bound())} {}

  explicit operator bool() const { return verdict.status == Status::infeasible; }

  Core core;
  RecordVerdict verdict;
};

}  // namespace ontonet
