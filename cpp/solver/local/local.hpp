// The general methods: a local solve, and restarts when it stalls. They begin at the job's guess.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

// If that fails, its state is where the violation can fall no further, and the terms that are still
// violated there are its suspects.
Proposal solve_locally(const Job& job);

// From a legal guess, to the local optimum beside it.
Proposal settle_locally(const Job& job);

Proposal escape_dead_end(const Job& job);

}  // namespace ontonet
