// The Newton system of the augmented Lagrangian, solved by preconditioned conjugate gradients:
//   H = M + Σ ρ·aaᵀ + Σ across·(I − kkᵀ),
// over the rows that push. The last sum is the curvature of distances.
#pragma once

#include "model/problem.hpp"

namespace ontonet {

class Hessian {
 public:
  // A variable of mass 0 is held still.
  void reset(const Vector& mass);
  void add_row(std::span<const Entry> gradient, double rho);
  // `gradient` is k on one object's block, then −k on the other's, if there is one.
  void add_distance(std::span<const Entry> gradient, int block, double rho, double across);

  // Cuts the residual of H·step = −gradient to `forcing` of what it was, or stops where H is not
  // positive. Returns the work done.
  std::int64_t solve(const Vector& gradient, double forcing, Vector& step);

 private:
  template <int Size>
  struct Spring {
    int a, b;
    double along, across;
    double k[Size];
  };
  struct Row {
    int first, count;
    double rho, across;
    int block;  // of a distance
  };

  void multiply(const Vector& v, Vector& out) const;

  Vector mass_, own_, diagonal_;  // own_ is the part of H that is purely diagonal
  std::vector<Spring<2>> flat_;
  std::vector<Spring<3>> solid_;
  std::vector<Row> rows_;
  std::vector<Entry> entries_;
  Vector residual_, direction_, product_, inverse_;
};

}  // namespace ontonet
