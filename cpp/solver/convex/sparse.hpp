// The exact method for convex terms, at any size. It leaves the others out.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

Proposal solve_sparse(const Job& job);

// The same for the hard terms, with equal weights: weights cannot change what is possible.
Proposal solve_sparse_unweighted(const Job& job);

}  // namespace ontonet
