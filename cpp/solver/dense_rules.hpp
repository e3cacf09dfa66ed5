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

  // A row is its term times `scale`. A bound is `constant` + rate·parameters[slot].
  struct Row {
    struct Side {
      double constant;
      int slot = kNone;
    };
    Side sides[2] = {{-kInfinity}, {kInfinity}};
    double rate = 0;
    int matrix_row = kNone;

    const Side& pushed_by(double multiplier) const { return sides[multiplier < 0]; }
  };
  std::vector<Row> sources;
  dense::Rules rules;

 private:
  // A row that is scale·(x[plus] − x[minus]), where `minus` may be kNone, and has no tolerance.
  struct Difference {
    int row, plus, minus;
    double scale;
  };

  struct Bound {
    int row, slot;
    double constant, rate;
  };

  void eliminate();

  std::vector<Difference> differences_;
  std::vector<Bound> varying_[2];  // the lower and the upper bounds that are parameters
};

}  // namespace ontonet
