#pragma once

#include <limits>

namespace ontonet {

// The share of a number that may be rounding: a few of its last bits.
inline constexpr double kRounding = 16 * std::numeric_limits<double>::epsilon();

}  // namespace ontonet
