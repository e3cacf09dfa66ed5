// Upright boxes and difference rules, at any size.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

// Exact unless boxes meet. One row of each cycle is given up, and the rest is still solved.
Proposal solve_pile(const Job& job);

// The nearest state with the sides of the job's guess, which is legal; or a nearer one.
Proposal settle_pile(const Job& job);

}  // namespace ontonet
