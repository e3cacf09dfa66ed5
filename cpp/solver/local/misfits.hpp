// Looks for a place for each object that breaks a hard term.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

// Lifts them from the job's guess, and puts each in its nearest free place.
Proposal place_afresh(const Job& job);

// Its suspects are the terms round each object that has no place even when all other movable ones
// are gone. If there are any, its state is the start.
Proposal find_hemmed_in(const Job& job);

}  // namespace ontonet
