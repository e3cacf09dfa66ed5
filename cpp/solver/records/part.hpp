// Columns that rules tie together. Each is an object of one coordinate, in a unit of its own.
#pragma once

#include "model/state.hpp"
#include "solver/dense_rules.hpp"

namespace ontonet::records {

// Lengths are in the solver's unit.
struct Column {
  double unit;      // a power of two: what 1 of the variable is in the table
  double mobility;  // scale² / weight, or 0 if it is locked
  double charge;    // as in a Cell
  double scale, typical;
  double precision;  // the share of a cell that may be rounding
};

// What a term states.
struct Source {
  int rule;
  double margin = 0;  // of a strict comparison: its bound has been moved inwards by this
  double worth = 0;   // what 1 of its violation is in the rule's own numbers, if it has any
};

struct Part {
  std::vector<int> places;  // in the table
  std::vector<Column> columns;
  Problem problem;  // at the typical row. A term's `rule` is the index of its source
  std::optional<DenseRules> dense;
  std::vector<int> slots;  // of the dense rows, or kNone
};

// A part's problem, with one row after another as its start.
class Posed {
 public:
  Posed(const Part& part, std::span<const Source> sources, const Context& context);
  Posed(const Posed&) = delete;

  // A missing cell, NaN, is at its typical value in the problem, and stays NaN in the state.
  void pose(const Vector& row);
  // By how much the state breaks a term; negative if it holds, or if missing cells might let it.
  double shortfall(const Term& term) const;
  double shortfall(std::span<const Term> terms) const;

  Problem problem;
  State state;

 private:
  struct Strict {
    Term* term;
    double sense, bound, margin;  // sense·f > sense·bound
    bool in_range;                // it may bound a cell
  };

  const Part& part_;
  std::span<const Source> sources_;
  const Context& context_;
  std::vector<Strict> strict_;
};

}  // namespace ontonet::records
