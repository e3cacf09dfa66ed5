// A first guess for deep piles, where the start says little about who should end up beside whom.
#pragma once

#include "model/state.hpp"

namespace ontonet {

// Whether many of the bodies that overlap at all are buried, judging by the pairs that are near.
bool is_deep(const State& state, std::span<const std::pair<int, int>> pairs);

// A state near the start with only slight overlaps.
Vector spread(const Problem& problem, const Vector& from, const Context& context);

}  // namespace ontonet
