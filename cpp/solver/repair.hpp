// The solver's front door.
#pragma once

#include "solver/findings.hpp"
#include "solver/plan.hpp"

namespace ontonet {

struct Outcome : Verdict {
  Vector x = {};  // in the scene's order, like every x below
  std::vector<Finding> conflict = {};
  Methods methods = 0;
  Memory memory = {};
};

Outcome repair(const Problem& problem, const Context& context, const WarmStart* warm = nullptr);

// For one row of a batch. The search gets `search_work`, unless nothing legal is found that way;
// and even a local answer is made exact, so that it has a derivative.
Outcome repair_row(const Problem& problem, const Context& context, double search_work,
                   Workspace& workspace);

// The outcome of a state, in the problem's order, and of evidence that came from elsewhere.
Outcome judge(const Problem& problem, const Vector& x, const Evidence& evidence,
              const Context& context);

// Each rule and objects that x violates, once. Empty if there are too many to list.
std::optional<std::vector<Finding>> check(const Problem& problem, const Vector& x,
                                          const Context& context);

inline constexpr int kMostListedPairs = 10'000'000;

}  // namespace ontonet
