// Renumbers a large problem so that objects that interact lie near each other in memory.
#pragma once

#include "model/problem.hpp"

namespace ontonet {

// The terms end up sorted by their first object. Each body's id still says where it came from.
Problem in_local_order(Problem problem);

// Convert between the problem's order and the scene's.
Vector by_id(const Problem& problem, Vector x);
Vector from_ids(const Problem& problem, Vector x);

}  // namespace ontonet
