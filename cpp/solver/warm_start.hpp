// Carries an answer over to a scene whose objects have moved, arrived or left.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

// `earlier` gives, for each id, the object's id in the problem `before`, or kNone.
WarmStart recall(const Problem& problem, const Problem& before, const Vector& answer,
                 const Memory& memory, std::span<const int> earlier);

}  // namespace ontonet
