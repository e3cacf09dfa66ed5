// The dense method, for many inputs under the same linear rules. It is built once for each
// instruction set, so only plain arrays cross this header.
//
// With W the mobility and rows of length about 1, the answer is y = x + W·Aᵀλ. The equalities E are
// eliminated once, which leaves the inequalities G with the Gram matrix K = G·P·Gᵀ + softness,
// where P projects onto E's null space. A block of inputs takes matrix products; each input then
// needs only an active set on K.
#pragma once

#include <vector>

#include "proof/status.hpp"

namespace ontonet::dense {

// Row by row, each padded with zeros to whole cache lines.
struct Table {
  static int padded(int width) { return (width + 7) / 8 * 8; }

  Table() = default;
  Table(int height, int length)
      : rows(height),
        width(length),
        stride(padded(length)),
        cells(std::size_t(rows) * stride / 8) {}

  double* operator[](int row) {
    return reinterpret_cast<double*>(cells.data()) + std::size_t(row) * stride;
  }
  const double* operator[](int row) const { return const_cast<Table&>(*this)[row]; }

  struct alignas(64) Line {
    double numbers[8];
  };
  int rows = 0, width = 0, stride = 0;
  std::vector<Line> cells;
};

// Rows are numbered with the equalities first, and the inequalities from `first_inequality`.
struct Rules {
  int equalities = 0, first_inequality = 0, inequalities = 0;
  Table rows, columns;  // A, and Aᵀ
  Table mobility;       // and, in a second row, the weights: huge where a variable is locked
  bool soft = false;    // some row is
  Table softness;       // and, in a second row, its inverse: 0 where a row is hard
  Table tolerance, share, reach;  // each one row; see model/tolerance.hpp and proof/dense.hpp

  Table eliminate;  // E's residual → [λ_E, the change in G·y]
  Table gram;       // K
  Table reaction;   // λ_G → the change in λ_E
};

// Each table has a row for each input.
struct Block {
  int count = 0;
  Table x, lower, upper, y, multipliers, pull;
  Table values, changes;  // scratch
};

struct Claim {
  Status status;
  double cost;
};

struct Kernel {
  // Sets the multipliers, their pull, and y.
  void (*propose)(const Rules&, Block&);
  // The same, with the rows that have multipliers held at `lower`, and no others: the derivative.
  void (*propose_on_face)(const Rules&, Block&);
  void (*check)(const Rules&, Block&, Claim* claims);
};

const Kernel& kernel();

}  // namespace ontonet::dense
