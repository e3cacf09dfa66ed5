// The nearest values in which no child exceeds a parent, for many rows under the same links.
#pragma once

#include <span>

#include "runtime/control.hpp"

namespace ontonet {

// `links` holds a parent and a child in turn. A parent's links are side by side, and
// after those of its children. Each row of `values` has `width` numbers, and is changed in place.
void order_rows(std::span<const int> links, std::span<double> values, int width,
                const Context& context);

}  // namespace ontonet
