// The methods that jump. Each begins at the job's guess.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

// Swaps and re-places the objects of a legal state, until no single one has a clearly nearer free
// place. It has no state to offer if none has. If the state is a local optimum, its `pushes` tell
// which objects need no look.
Proposal re_place(const Job& job, std::span<const Push> pushes);

// Lifts the objects that break a hard term, and puts each in its nearest free place.
Proposal place_afresh(const Job& job);

// Its suspects are the terms round each object that has no place even when all other movable ones
// are gone. If there are any, its state is the start.
Proposal find_hemmed_in(const Job& job);

}  // namespace ontonet
