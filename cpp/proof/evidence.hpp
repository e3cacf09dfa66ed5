// What a method offers in support of a claim. None of it is trusted: see verdict.hpp.
#pragma once

#include <optional>

#include "model/problem.hpp"

namespace ontonet {

// A slot is one of the problem's terms or, beyond those, a term that a branch assumes.
// A positive multiplier pushes against the lower bound, and a negative one against the upper.
struct Multiplier {
  double value;
  int slot;
  int cut = kNone;  // of a curved term: where in `cuts` its variables are, at the tangent's point
};

// An either-or term: that in a slot, or else the one that a group's rule puts on a pair.
struct Either {
  int slot = kNone;
  int a = kNone, b = kNone, rule = kNone;
  double steps = 0;  // where a whole number is split
};

struct Range {
  int first = 0, count = 0;

  template <class Item>
  std::span<const Item> of(const std::vector<Item>& all) const {
    const bool fits = first >= 0 && count >= 0 && first <= std::ssize(all) - count;
    return fits ? std::span(all).subspan(first, count) : std::span<const Item>();
  }
};

// One step of an argument that no state under the assumptions so far costs less than some bound.
struct Node {
  Range multipliers = {};
  // They combine their terms into 0 ≥ something positive, unless a variable with a charge changes.
  // Its cases are then such variables: each changes, and those before it do not.
  bool ray = false;
  // Either-or terms that share no object. Without cases, the least that each adds to the cost
  // counts.
  Range eithers = {};
  // The alternatives of the first either-or term that have an argument of their own, in order.
  Range cases = {};
  // A choice's option takes the slots from here. The k-th side takes slot + k, and those before it
  // say that the earlier sides do not hold.
  int slot = 0;
};

struct Case {
  int alternative, node;  // the node comes earlier in the list than its parent
};

// Bodies that a group keeps apart, and that have more volume than their room.
struct Crowd {
  int room = kNone, group = kNone;
  std::vector<int> objects = {};
  std::optional<double> height = {};  // compare the areas that are cut at this height instead
};

struct Evidence {
  std::vector<Multiplier> multipliers;
  std::vector<double> cuts;
  std::vector<Either> eithers;
  std::vector<Case> cases;
  std::vector<Node> nodes;
  std::vector<int> roots;  // each is an argument of its own
  std::optional<Crowd> crowd;

  void clear() {
    multipliers.clear(), cuts.clear(), eithers.clear(), cases.clear(), nodes.clear(), roots.clear();
  }

  // Makes the multipliers from `first` on an argument that needs no assumption.
  void conclude(bool ray, std::size_t first = 0) {
    roots.push_back(static_cast<int>(nodes.size()));
    nodes.push_back({{static_cast<int>(first), static_cast<int>(multipliers.size() - first)}, ray});
  }
};

}  // namespace ontonet
