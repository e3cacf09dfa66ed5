// Upright boxes and difference rules, at any size.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

// Exact unless boxes meet. One row of each cycle is given up, and the rest is still solved.
Proposal solve_pile(const Job& job);

}  // namespace ontonet
