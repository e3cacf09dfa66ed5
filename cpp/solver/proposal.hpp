// What every method takes and returns.
#pragma once

#include "geometry/near_pairs.hpp"
#include "proof/branches.hpp"

namespace ontonet {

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
  Vector earlier;  // where the pushes acted
  Memory memory;   // its pairs were clear at `earlier`, unless an object has `changed`
  std::vector<char> changed;
};

class NormalEquations;

// What one thread keeps from one problem of a batch to the next. It never changes an answer.
struct Workspace {
  std::shared_ptr<NormalEquations> equations;
};

struct Job {
  const Problem& problem;
  const Context& context;
  double search_work;
  const WarmStart* warm = nullptr;
  Workspace* workspace = nullptr;
  const Vector* guess = nullptr;  // where the last method ended
  bool explains = true;           // a failure, by naming its conflicts
};

struct Proposal {
  Vector x = {};  // empty if the method has no state to offer
  Evidence evidence = {};
  std::vector<Core> suspects = {};  // terms that it could not make hold together
  Memory memory = {};
};

using Method = Proposal(const Job&);

}  // namespace ontonet
