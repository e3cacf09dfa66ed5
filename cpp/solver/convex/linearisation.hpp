// Linear rows on a problem's moves, and their nearest point by the sparse method.
#pragma once

#include "model/state.hpp"
#include "proof/evidence.hpp"
#include "solver/proposal.hpp"

namespace ontonet {

class Linearisation {
 public:
  // Without `weighted`, every free variable counts alike, which is enough to decide what is
  // possible.
  Linearisation(const Job& job, bool weighted);

  // Adds a term's tangent at the state. `name` is how evidence refers to it. With `slack`, the row
  // is hard, but that variable, which costs as a soft term does, takes up its violation.
  void add(const Term& term, const State& state, Multiplier name, int slack = kNone);
  int add_slack(double softness);
  // Adds ½·stiffness·(Σ coefficient·(x − at))² to the cost.
  void add_spring(std::span<const Entry> entries, const Vector& at, double stiffness);

  struct Solution {
    bool found = false, ray = false;
    Vector x;
    std::vector<Multiplier> multipliers;  // or the ray
  };
  Solution solve(Budget& budget);

 private:
  struct Row {
    double lower, upper, softness, tolerance, share;
    Multiplier name;  // its value turns the row's multiplier into the term's
  };
  // The tightest hard rows on one variable, as bounds on its move.
  struct Limit {
    double move[2] = {-kInfinity, kInfinity};
    int row[2] = {kNone, kNone};
  };
  struct Scaled;

  void close_row(Row row);
  bool reconcile_limits(Solution& solution);
  Scaled scale() const;

  const Problem& problem_;
  const Job& job_;
  std::vector<double> roots_;  // of the mobility: of the variables, then of the slacks
  std::vector<Row> rows_, limit_rows_;
  std::vector<int> starts_{0}, variables_;
  std::vector<double> slopes_;
  std::vector<Limit> limits_;
  std::optional<Multiplier> impossible_;  // a row that is broken, and that no move affects
};

}  // namespace ontonet
