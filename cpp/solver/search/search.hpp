// Exact search over either-or choices, for small problems. Terms that it cannot enforce are left
// out, so its bounds and its refutations still hold, but its state may break them.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

Proposal find_nearest(const Job& job);

// Stops at the first legal state. It ignores the weights, which cannot change what is possible.
Proposal find_any(const Job& job);
Proposal search_any(const Problem& problem, Budget& budget, const Context& context);

}  // namespace ontonet
