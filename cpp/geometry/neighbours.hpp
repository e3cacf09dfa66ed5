// Finds the pairs among many upright boxes that meet.
#pragma once

#include <functional>
#include <vector>

#include "geometry/body.hpp"
#include "runtime/control.hpp"

namespace ontonet {

struct Bounds {
  Vec3 lower, upper;

  bool meets(const Bounds& other) const {
    auto along = [&](int k) {
      return int{lower[k] <= other.upper[k]} & int{other.lower[k] <= upper[k]};
    };
    return along(0) & along(1) & along(2);  // with no branch to mispredict
  }
};

struct Neighbours {
  std::vector<std::pair<int, int>> pairs;  // first < second; the same order on any thread count
  bool complete = true;
};

// A deep pile has quadratically many pairs, so the search keeps about this many for each box.
inline constexpr int kPairsPerBox = 64;

Neighbours find_neighbours(const std::vector<Bounds>& boxes,
                           const std::function<bool(int, int)>& wanted, const Context& context,
                           int pairs_per_box = kPairsPerBox);

}  // namespace ontonet
