// The evidence of a search, as it is written.
//
// Every closed node leaves its argument here, and returns the decisions that this rests on, one bit
// per depth. If the last decision is not among them, the argument serves for its parent too, and
// the other alternatives are skipped (backjumping).
#pragma once

#include "proof/evidence.hpp"
#include "solver/convex/active_set.hpp"
#include "solver/options.hpp"

namespace ontonet::search {

using Levels = std::uint64_t;
inline constexpr int kSharedLevel = 63;  // deeper decisions share the last bit, and never jump
inline constexpr Levels kEveryLevel = ~Levels{0};

inline Levels level_of(int depth) { return Levels{1} << std::min(depth, kSharedLevel); }
inline Levels without(Levels levels, int depth) {
  return depth < kSharedLevel ? levels & ~level_of(depth) : levels;
}

struct Closed {
  Levels levels;
  int node;
};

struct Argument : Evidence {
  Argument() { multipliers.reserve(48), nodes.reserve(16), eithers.reserve(16); }

  bool has_room() const { return multipliers.size() < options::search::kMostMultipliers; }

  // The rows' multipliers. `levels` gains the decisions that they rest on.
  Range add(std::span<const ActiveSet::Row> rows, Levels& levels) {
    const auto first = static_cast<int>(multipliers.size());
    for (const auto& row : rows) {
      levels |= row.levels;
      if (has_room()) multipliers.push_back({row.multiplier * row.scale, row.slot, row.cut});
    }
    return {first, static_cast<int>(multipliers.size()) - first};
  }
  Range add(std::span<const Either> more) { return append(eithers, more); }
  Range add(std::span<const Case> more) { return append(cases, more); }
  int add(const Node& node) {
    if (has_room()) nodes.push_back(node);
    return static_cast<int>(nodes.size()) - 1;
  }

 private:
  template <class Element>
  static Range append(std::vector<Element>& all, std::span<const Element> more) {
    all.insert(all.end(), more.begin(), more.end());
    return {static_cast<int>(all.size() - more.size()), static_cast<int>(more.size())};
  }
};

}  // namespace ontonet::search
