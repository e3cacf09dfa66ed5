// The solver's front door.
#pragma once

#include <optional>

#include "solver/proposal.hpp"

namespace ontonet {

// A rule, on some of its objects.
struct Finding {
  int rule;
  std::vector<int> objects;
  double amount;
  bool soft;
};

struct Outcome {
  Status status = Status::unknown;
  double cost = 0, max_violation = 0;
  Vector x;  // in the scene's order, like every x below
  std::vector<Finding> conflict;
  Memory memory;
};

Outcome repair(const Problem& problem, const WarmStart* warm, const Context& context);

// The outcome of a state that came from elsewhere, in the problem's order.
Outcome judge(const Problem& problem, const Vector& x, const Context& context);

// Each rule and objects that x violates, once. Empty if there are too many to list.
std::optional<std::vector<Finding>> check(const Problem& problem, const Vector& x,
                                          const Context& context);

inline constexpr int kMostListedPairs = 10'000'000;

}  // namespace ontonet
