// Iterative methods need a fixed length to aim for in each term, which some terms lack.
#pragma once

#include "model/problem.hpp"

namespace ontonet {

// Whether some term has no tolerance of its own, or one below its rounding.
bool needs_working_copy(const Problem& problem);

// Gives each such term a tolerance: a share of the typical spacing or, with `at`, what the checker
// will allow near that state.
Problem working_copy(Problem problem, const Context& context, const Vector* at = nullptr);

}  // namespace ontonet
