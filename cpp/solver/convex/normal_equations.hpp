// Solves (A·T·Aᵀ + D)·y = b for diagonal T and D, which change while A stays.
//
// One pattern of Eigen's sparse LDLᵀ serves every T and D. A long column would fill it, so it stays
// apart, as a node of the quasi-definite system [A·T·Aᵀ + D, a√t; √t·aᵀ, −1]. Where a factor would
// cost hundreds of products with A, conjugate gradients are tried first.
#pragma once

#include <Eigen/SparseCholesky>

#include <span>
#include <vector>

#include "runtime/control.hpp"

namespace ontonet {

using Array = Eigen::ArrayXd;
using SparseRows = Eigen::SparseMatrix<double, Eigen::RowMajor>;

class NormalEquations {
 public:
  // Orders the rows, unless the last matrix had the same pattern. A must outlive the solves.
  void load(const SparseRows& rows);

  // A row with an infinite d is left out, and its y is 0.
  void set(const Array& t, const Array& d);
  // Refines the answer until its residual is that share of b, or stops falling.
  Array solve(const Array& b, Budget& budget, double precision = 1);

  Array times(const Array& z) const { return *rows_ * z.matrix(); }
  Array transposed_times(const Array& y) const { return rows_->transpose() * y.matrix(); }

 private:
  using Upper = Eigen::SparseMatrix<double>;

  void analyse();
  void copy_columns();
  Upper pattern() const;
  bool count_work(std::size_t most);
  void factor();
  Array substitute(const Array& b) const;
  bool iterate(const Array& b, double precision, int steps, Array& y, Budget& budget) const;
  Array residual(const Array& b, const Array& y) const;

  const SparseRows* rows_ = nullptr;
  std::vector<int> row_starts_, row_columns_;  // the pattern that was analysed
  // A node is a row, or after those a long column. Its place is that in the order of elimination.
  std::vector<int> node_of_, long_columns_, place_of_, node_at_;
  Upper columns_;  // A, with places for row numbers
  Upper system_;
  Eigen::SimplicialLDLT<Upper, Eigen::Upper, Eigen::NaturalOrdering<int>> ldlt_;
  Array t_, d_;
  double work_ = 0;  // of one factor, in multiplications
  bool factorable_ = false, factored_ = false, iterating_ = false;
};

}  // namespace ontonet
