// Repairs one part of one row after another.
#pragma once

#include "proof/record.hpp"
#include "solver/records/blanks.hpp"
#include "solver/repair.hpp"
#include "solver/search/search.hpp"

namespace ontonet::records {

// Tries to prove that no state is legal, from few terms.
Refutation refute(const Problem& problem, const Context& context);

class Mender {
 public:
  Mender(const Part& part, std::span<const Source> sources, const Context& context);

  // If the verdict is legal, `answer` is the row, with NaN where a cell stays missing. If it is
  // `infeasible`, `conflict` says why. The dense method's answer for the row is `input` of the
  // block.
  RecordVerdict mend(const Vector& row, const dense::Block* block, int input);

  Vector answer;
  Core conflict;

 private:
  double charge_cells(const Vector& row);
  RecordVerdict solve(const dense::Block* block, int input);
  RecordVerdict fall_back(double bound);
  bool is_legal(const Vector& x);
  bool finish();
  bool tidy();

  const Part& part_;
  const Context& context_;
  const std::int64_t work_;
  Posed asked_, tried_;  // at the row; and at an answer, which is judged as if it were a row
  RecordAudit audit_;
  std::unique_ptr<RecordSearch> search_, polisher_;
  ArgumentChecker checker_;
  Blanks blanks_;
  Evidence evidence_;
  Workspace workspace_;
  Vector decimals_;  // by column: a power of ten, in the solver's unit
  Vector tidied_;
};

}  // namespace ontonet::records
