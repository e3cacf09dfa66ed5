// Splits a problem into clusters that do not touch, solves each, and merges those that turn out to.
// When none touches another, the clusters' bounds add up to one for the whole.
#pragma once

#include "solver/findings.hpp"
#include "solver/plan.hpp"

namespace ontonet {

struct Explained {
  Solution solution;
  std::vector<Finding> conflict = {};
};

// Runs the plan, and names the conflicts if that fails.
Explained solve_whole(const Job& job);

// Gives up once large clusters hold so much of the problem that splitting it gains nothing.
std::optional<Explained> solve_in_clusters(const Job& job);

}  // namespace ontonet
