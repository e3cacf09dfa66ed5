// Turns a failed solve into a short list of terms that cannot hold together.
#pragma once

#include "proof/legality.hpp"
#include "solver/proposal.hpp"

namespace ontonet {

// Where the violation can fall no further, the terms that are still violated hold each other up.
// Returns them in groups that share no movable object, each with its deepest term first.
std::vector<Core> strained(const Problem& problem, const Audit& found);

// The parts of those suspects that the exact search proves impossible.
std::vector<Core> proved_cores(const Problem& problem, const std::vector<Core>& suspects,
                               const Context& context);

// Drops terms while the rest is still proved impossible.
Core shrink_proved(const Problem& problem, Core core, Budget& budget, const Context& context);

// Drops terms while a local search from x still fails on the rest.
Core shrink_local(const Problem& problem, const Vector& x, Core core, Budget& budget,
                  const Context& context);

// Makes the cores' terms soft and stiff, so that they share the violation and the rest can hold.
Problem soften(const Problem& problem, const std::vector<Core>& cores);

}  // namespace ontonet
