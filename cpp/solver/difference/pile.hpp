// Upright boxes and difference rules, at any size.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

// Exact unless boxes meet. Each core is a cycle of rows; one of its rows is given up, and the rest
// of the problem is still solved.
Proposal solve_pile(const Problem& problem, const WarmStart* warm, const Context& context);

}  // namespace ontonet
