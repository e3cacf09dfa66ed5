// Turns a failed solve into a short list of terms that cannot hold together.
#pragma once

#include "solver/findings.hpp"
#include "solver/plan.hpp"

namespace ontonet {

// Adds to the proof the parts of the suspects that the exact search shows to be impossible.
void refute_suspects(const Problem& problem, const std::vector<Core>& suspects, Proof& proof,
                     const Context& context);

// Drops terms while the rest is still proved impossible.
Core shrink_proved(const Problem& problem, Core core, Budget& budget, const Context& context);

// Names the conflicts of a solution that is not legal, and makes its state obey all the other
// terms.
std::vector<Finding> explain(const Job& job, Solution& solution);

// A state for a problem with an overfull room, in which the crowd shares the overlap.
Solution share_overlap(const Job& job, const Crowd& crowd);

}  // namespace ontonet
