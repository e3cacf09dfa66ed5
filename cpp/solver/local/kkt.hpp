// The conditions in stationary.hpp, made linear. With J the terms' gradients and C = −Σ λ·∇²f:
//   (M + C)·u + Jᵀ·v = g,   J·u − S·v = r,   on the free variables.
// Without C these are the normal equations. With it, those precondition conjugate gradients, which
// then never leave the rows.
#pragma once

#include "solver/convex/normal_equations.hpp"
#include "solver/local/stationary.hpp"

namespace ontonet {

class Kkt {
 public:
  Kkt(const State& state, std::span<const Tight> terms, const Context& context);

  struct Answer {
    Vector u, v;
    bool converged;
  };
  Answer solve(const Vector& g, const Vector& r);

  // C·u, and the products with J; locked variables count too.
  Vector bend(const Vector& u) const;
  Vector times(const Vector& u) const { return slopes_ * u; }
  Vector transposed_times(const Vector& v) const { return slopes_.transpose() * v; }

 private:
  Answer solve_straight(const Vector& g, const Vector& r);

  const State& state_;
  const Problem& problem_;
  std::span<const Tight> terms_;
  Budget budget_;
  SparseRows slopes_;
  NormalEquations equations_;
  Array softness_, sizes_;  // by row: S, and the diagonal of the normal equations
  std::size_t damping_ = 0;
  double probe_ = kInfinity;  // for the curvatures that have no formula; infinite if there are none
};

}  // namespace ontonet
