// Finds the missing cells whose values the rules force, given the others.
#pragma once

#include "solver/records/part.hpp"

namespace ontonet::records {

class Blanks {
 public:
  explicit Blanks(Posed& posed);

  // `posed` must be at a legal answer. Its state gets NaN where `given` has a cell that is missing
  // and not forced.
  void hide_unforced(const Vector& given);

 private:
  void learn_from(const Term& term);
  void eliminate();
  void reveal(int variable);

  Posed& posed_;
  Vector& known_;
  std::vector<const Term*> telling_;     // that may force a cell
  std::vector<const Term*> equalities_;  // in force, with several unknown cells
  Vector lowest_, highest_;
  int unknown_ = 0;
  Eigen::MatrixXd matrix_;
};

}  // namespace ontonet::records
