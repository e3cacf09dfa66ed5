// Exact search over either-or choices, for small problems.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

enum class Goal { nearest, any };

// Terms that it cannot enforce are left out, so a proof that the rest is impossible still holds,
// and an answer that breaks one of them is `unknown`.
Proposal search(const Problem& problem, Goal goal, Budget& budget, const Context& context);

}  // namespace ontonet
