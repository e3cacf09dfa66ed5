// Gets a local solve out of a dead end.
#pragma once

#include "constraints/problem.hpp"

namespace ontonet {

// Looks for a legal state by moving objects of violated terms elsewhere, and relaxing from there.
// Returns whether it found one; x is the least violated state either way.
bool escape(const Problem& problem, Vector& x, int rounds, int seed, Budget& budget,
            const Context& context);

}  // namespace ontonet
