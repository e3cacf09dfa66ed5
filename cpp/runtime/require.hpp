#pragma once

#include <stdexcept>

namespace ontonet {

inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

}  // namespace ontonet
