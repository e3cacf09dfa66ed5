// The problem that the sparse method solves, scaled so that its rows have length 1:
//   minimise ½‖z‖² + ½·Σ violation² / softness, with lower ≤ A·z ≤ upper and least ≤ z ≤ most.
// Multipliers λ give the point z = clip(Aᵀλ).
#pragma once

#include "solver/convex/normal_equations.hpp"

namespace ontonet {

struct Polyhedron {
  SparseRows rows;
  Array lower, upper, softness;
  Array least, most;
  // A row may miss by its `tolerance`, or by Σ |a|·(rounding + share·|z|).
  Array tolerance, share, rounding;

  Array clip(const Array& z) const { return z.max(least).min(most); }
  double bound(int row, double sense) const { return sense > 0 ? lower[row] : upper[row]; }
};

// What the steps have found so far. It only steers them: the checker has the last word.
class Findings {
 public:
  enum Grade { none, legal, near, exact };

  Findings(const Polyhedron& set, NormalEquations& equations, Budget& budget)
      : set(set), equations(equations), budget(budget) {}

  // Grades a point and multipliers, where `values` is A·z and `pull` is Aᵀλ, and keeps the best.
  Grade consider(const Array& z, const Array& values, const Array& multipliers, const Array& pull);
  // Keeps a direction of the multipliers if, once cleaned, it shows that the set is empty.
  bool consider_ray(Array direction);

  const Polyhedron& set;
  NormalEquations& equations;
  Budget& budget;

  Grade grade = none;
  Array z, multipliers;
  Array ray;

 private:
  double margin(const Array& direction, const Array& pull, double& stray) const;

  double gap_ = 0;
  double reach_ = 0;  // that a direction must have to be cleaned; it rises with each failure
};

struct NewtonPlan {
  double damping;  // of the proximal term, at first
  int factors;
  int stumbles;  // short steps, after which it gives up
};

// Projected Newton steps on the dual, from these multipliers. True if that settles the matter.
bool dual_newton(Findings& findings, Array multipliers, Array pull, const NewtonPlan& plan);

// Mehrotra's predictor and corrector, then Newton steps from where they end.
bool interior_point(Findings& findings);

}  // namespace ontonet
