// What each method takes and returns.
#pragma once

#include <optional>

#include "geometry/near_pairs.hpp"
#include "model/problem.hpp"

namespace ontonet {

// In order of precedence: a scene has the last status that any of its parts has.
enum class Status { optimal, feasible, unknown, infeasible };

inline bool is_legal(Status status) { return status <= Status::feasible; }

// A term that pushes, and its multiplier.
struct Push {
  double amount;
  int index;                 // in the problem's terms; kNone for a pair of a group
  int a = kNone, b = kNone;  // of a pair, with a < b
};

// What a solve leaves for the final check, and for the next solve.
struct Memory {
  std::vector<Push> pushes;
  std::optional<NearPairs> near;
};

// An earlier answer, renumbered for this problem.
struct WarmStart {
  Vector guess;    // each object's start, plus the move that it made then
  Vector earlier;  // where the multipliers acted
  Memory memory;   // its pairs were clear at `earlier`, unless an object has `changed`
  std::vector<char> changed;
};

// Terms that could not hold together.
using Core = std::vector<Term>;

struct Proposal {
  Status status = Status::unknown;
  Vector x;
  std::vector<Core> cores = {};
  Memory memory = {};
};

}  // namespace ontonet
