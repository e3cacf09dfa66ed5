// What a tree of cases proves: every legal state falls under one alternative of an either-or term,
// so the least of the alternatives' bounds holds for all.
#pragma once

#include "proof/evidence.hpp"

namespace ontonet {

// Hard terms that cannot hold together.
using Core = std::vector<Term>;

// The best bound of the evidence's arguments, on the cost of the moves and of the soft terms that
// they can change. Each argument whose bound is infinite adds the terms that it used to `cores`.
double check_arguments(const Problem& problem, const Evidence& evidence, const Context& context,
                       std::vector<Core>& cores);

// The same bound, again and again, for a problem whose numbers change.
class ArgumentChecker {
 public:
  ArgumentChecker(const Problem& problem, const Context& context);
  ~ArgumentChecker();
  double bound(const Evidence& evidence);

  class Reader;

 private:
  std::unique_ptr<Reader> reader_;
};

}  // namespace ontonet
