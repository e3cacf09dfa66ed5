// The nearest values in which no child exceeds a parent, for many rows under the same links.
//
// The forest gives that projection, Π. If groups G must also sum to at most 1, with values of at
// least 0, then x = max(0, Π(s − Gᵀμ)), where the prices μ ≥ 0 minimise the dual ½‖x‖² + Σμ.
#pragma once

#include <span>
#include <vector>

#include "runtime/control.hpp"

namespace ontonet {

// `links` holds a parent and a child in turn. A parent's links are side by side, and after those of
// its children. Each row of `values` has `width` numbers, and is changed in place.
void order_rows(std::span<const int> links, const std::vector<std::vector<int>>& groups,
                std::span<double> values, int width, const Context& context);

}  // namespace ontonet
