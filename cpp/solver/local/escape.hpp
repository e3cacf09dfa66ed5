// Gets a local solve out of a dead end.
#pragma once

#include "proof/legality.hpp"

namespace ontonet {

// Looks for a legal state by moving objects of violated terms elsewhere, and relaxing from there.
// Returns whether it found one; x is the least violated state either way.
bool escape(const Problem& problem, Vector& x, int rounds, int seed, Budget& budget,
            const Context& context);

// The same around each violation of a large problem, among the objects that terms link to it. The
// terms that leave a patch are ignored, so x needs relaxing afterwards.
void escape_in_patches(const Problem& problem, Vector& x, std::vector<Violation> broken, int seed,
                       Budget& budget, const Context& context);

// The same, but each patch's border stays, so that what held outside it still holds. A patch that
// finds no way out is left as it was. True if x ends legal.
bool mend_in_patches(const Problem& problem, Vector& x, Budget& budget, const Context& context);

}  // namespace ontonet
