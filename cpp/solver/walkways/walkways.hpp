// The ways of a disc from its start to each target, and what must move so that they are clear.
#pragma once

#include "solver/walkways/roadmap.hpp"

namespace ontonet::walkways {

// Owner b must move along the normal, away from owner a, by at least `shortfall`. If that is
// negative the cut holds, and keeps a way open.
struct Cut {
  int a, b;
  Vec2 normal;
  double shortfall;
  std::optional<Vec2> disc = {};  // if b keeps off a disc there that moves with a, and not off a
};

struct Way {
  std::vector<Vec2> points;  // from the start
  double miss;               // the largest shortfall on it; 0 if it is clear
};

struct Plan {
  std::vector<Way> ways;  // by target
  std::vector<Cut> cuts;
};

// A way ends where the disc comes within `reach` of a target, which is an owner.
Plan plan(const Floor& floor, std::span<const int> targets, double reach);

}  // namespace ontonet::walkways
