// Looks for bodies that have more volume than their room.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

Proposal find_crowd(const Job& job);

}  // namespace ontonet
