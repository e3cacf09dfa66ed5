// Picks the methods for one cluster.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

// Clusters up to this many movable objects get the exact search.
inline constexpr int kLargestExact = 48;

// The work that the exact search may spend on a scene's hard spots.
inline constexpr std::int64_t kSearchWork = 20'000'000;

// If the terms conflict, the cores say how, and x obeys all the others.
Proposal solve_cluster(const Problem& problem, std::int64_t search_work, const WarmStart* warm,
                       const Context& context);

}  // namespace ontonet
