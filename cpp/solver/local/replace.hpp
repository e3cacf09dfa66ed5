// Brings a legal state, the job's guess, nearer by jumps.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

// Swaps and re-places the objects of a legal state, until no single one has a clearly nearer free
// place. It has no state to offer if none has. If the state is a local optimum, its `pushes` tell
// which objects need no look.
Proposal re_place(const Job& job, std::span<const Push> pushes);

}  // namespace ontonet
