// Applies a structure to values. Rules speak of bodies and faces; this folds what cannot change
// into the bounds, and picks the simplest kind of term that is left.
#pragma once

#include <optional>

#include "model/structure.hpp"

namespace ontonet {

// Each is in the scene's order. All but the positions and parameters may be empty.
struct Values {
  std::span<const double> positions;   // N × dim
  std::span<const double> sizes;       // N × min(space, 3)
  std::span<const double> radii, yaw;  // yaw in degrees
  std::span<const double> weights;     // N, or N × dim
  std::span<const double> parameters;
  std::span<const double> moves;  // N × dim: by which an earlier repair reached the positions
};

// A bound this large is no bound.
inline constexpr double kNoBound = 1e20;

// Where a term came from, for derivatives.
struct Origin {
  const Statement* statement;
  int ordinal = 0;  // among its statement's terms
  int row = kNone;  // among the rows of all the matrices
  int lower_slot = kNone, upper_slot = kNone;
  double sense = 1;  // −1 if the term is its statement mirrored, with the bounds swapped

  // The parameter, if any, that moves the bound on this side of the term, at the rate `sense`.
  int slot(double side) const { return side * sense > 0 ? lower_slot : upper_slot; }
};

// With `origins`, the objects stay in order, and each term's `rule` is its index there.
Problem build(const std::shared_ptr<const Structure>& structure, const Values& values,
              std::vector<Origin>* origins = nullptr);

// A term of the problem again, after its bodies' sizes have changed a little.
std::optional<Term> restate(Problem& problem, const Values& values, const Origin& origin);

}  // namespace ontonet
