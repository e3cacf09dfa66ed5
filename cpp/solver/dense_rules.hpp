// A problem's straight terms, prepared once for the dense method in dense/kernel.hpp.
#pragma once

#include "dense/kernel.hpp"
#include "model/builder.hpp"

namespace ontonet {

class DenseRules {
 public:
  static bool suits(const Problem& problem);

  // The problem must have been built with every parameter at 0.
  DenseRules(const Problem& problem, std::span<const Origin> origins, const Context& context);

  int rows() const { return rules.rows.rows; }
  // For at least one input. It has the constant bounds, and `set_bounds` writes the others.
  dense::Block make_block(int count) const;
  void set_bounds(std::span<const double> parameters, double* lower, double* upper) const;
  // As in snap.hpp, for one input.
  void snap(dense::Block& block, int input) const;

  // An equality binds even where it need not push, so this gives it a multiplier that is not 0.
  void mark_equalities(const dense::Block& block, int input, std::span<double> multipliers) const;
  // The change in each bound that pushes; and the transpose, which subtracts from the parameters'.
  void change_bounds(std::span<const double> multipliers, std::span<const double> dparameters,
                     double* dbounds) const;
  void pull_from_bounds(std::span<const double> multipliers, const double* dbounds,
                        std::span<double> dparameters) const;

  // A row is its term times a scale, and so `rate` times a row of a matrix, if it came from one.
  struct Row {
    double bounds[2] = {-kInfinity, kInfinity};  // with every parameter at 0
    double rate = 0;
    int matrix_row = kNone;
  };
  std::vector<Row> sources;
  dense::Rules rules;

 private:
  // A row that is scale·(x[plus] − x[minus]), where `minus` may be kNone, and has no tolerance.
  struct Difference {
    int row, plus, minus;
    double scale;
  };

  // It is constant + rate·parameters[slot].
  struct Bound {
    int row, slot;
    double constant, rate;
  };

  void eliminate();

  std::vector<Difference> differences_;
  std::vector<int> two_sided_;     // rows that were not eliminated, and whose bounds may be equal
  std::vector<Bound> varying_[2];  // the lower and the upper bounds that are parameters
};

}  // namespace ontonet
