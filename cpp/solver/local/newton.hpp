// From a legal guess to the local optimum beside it, to the last bits.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

Proposal newton_steps(const Job& job);

}  // namespace ontonet
