// Carries an answer over to a scene whose objects have moved, arrived or left.
#pragma once

#include "solver/attempt.hpp"

namespace ontonet {

// `earlier` gives each object's index in the problem `before`, or kNone; obstacles are left out.
WarmStart recall(const Problem& problem, const Problem& before, const Vector& x, const std::vector<Load>& loads, std::span<const int> earlier);

}  // namespace ontonet
