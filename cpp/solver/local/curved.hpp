// The general method: a local solve, with restarts when it stalls.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

// `guess` may be empty. Claims `optimal` only for convex problems, and `infeasible` only where the
// exact search confirms a core.
Proposal solve_curved(const Problem& problem, const Vector& guess, const WarmStart* warm,
                      const Context& context);

}  // namespace ontonet
