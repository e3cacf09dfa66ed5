// Checks every rule on a state.
#pragma once

#include "geometry/near_pairs.hpp"
#include "model/tolerance.hpp"

namespace ontonet {

struct Violation {
  Term term;
  double amount;
  int index;  // in the problem's terms; kNone for a pair of a group
};

struct Breaches {
  std::vector<Violation> violations;  // beyond the tolerance, soft ones too
  double worst = 0;                   // of the hard terms, however small
  double penalty = 0;                 // of the soft terms
  bool feasible = true;
};

// Of the terms that a move can change.
struct Audit : Breaches {
  Breaches fixed;        // of the others
  bool complete = true;  // false if a deep pile was only sampled
};

// Methods leave out what they cannot change.
enum class Scope { everything, movable };

Audit audit(const State& state, Scope scope, const Context& context,
            int pairs_per_box = kPairsPerBox);

// The same, of everything, with the pairs from a list that it brings up to date.
Audit audit(const State& state, NearPairs& near, const Context& context);

// The moves' cost plus the penalty of the soft terms that they can change.
double total_cost(const Problem& problem, const Vector& x, const Context& context);

}  // namespace ontonet
