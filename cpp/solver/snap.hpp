// Makes differences that hold only to rounding hold exactly, so that x ≥ 0 does not end at −1e-17,
// and rows hold to the rounding of their own values. They have no tolerance of their own, and a
// later check knows nothing of the moves.
#pragma once

#include "model/problem.hpp"

namespace ontonet {

void snap(const Problem& problem, Vector& x, const Context& context);

}  // namespace ontonet
