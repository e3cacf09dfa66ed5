// Local solves of a problem without choices.
#pragma once

#include "model/state.hpp"
#include "solver/proposal.hpp"

namespace ontonet {

// Where the state is when the solve begins.
enum class From { start, guess, legal };

// Moves the state to a local optimum, and returns whether it got there. The multipliers that hold
// it there go to `memory`.
// Up to `spared` terms may be left violated.
bool descend(State& state, From from, const WarmStart* warm, Memory& memory, Budget& budget,
             const Context& context, int spared = 0);

// Moves the state as little as it can to where the hard terms hold, forgetting the start.
// Returns the sum of squared violations that is left: 0 on success.
double relax(State& state, int patience, Budget& budget, const Context& context);

}  // namespace ontonet
