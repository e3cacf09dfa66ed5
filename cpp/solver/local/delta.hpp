// The Deep Delta step x ← x + β·k·kᵀ(v − x), for a unit normal k and a target v on a boundary.
#pragma once

#include "solver/local/contacts.hpp"

namespace ontonet {

// Sweeps the contacts that are awake. A contact sleeps once it has nothing to correct, and wakes
// when one of its objects moves. A push may be `precision` default tolerances out of line.
// Returns the largest correction of the last sweep.
double sweep(Contacts& contacts, int sweeps, double precision, Budget& budget,
             const Context& context);

}  // namespace ontonet
