// Exact search over either-or choices, for small problems. Terms that it cannot enforce are left
// out, so its bounds and its refutations still hold, but its state may break them.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

Proposal find_nearest(const Job& job);

// Stops at the first legal state. It ignores the weights, which cannot change what is possible.
Proposal find_any(const Job& job);
Proposal search_any(const Problem& problem, Budget& budget, const Context& context);

// The same search, again and again, on a record whose numbers change. It knows charges.
class RecordSearch {
 public:
  static std::unique_ptr<RecordSearch> of(const Problem& problem, const Context& context);
  virtual ~RecordSearch() = default;

  // The best state, or null. That, and the evidence, last until the next call.
  virtual const Vector* find(std::int64_t work) = 0;
  virtual const Evidence& evidence() const = 0;
};

}  // namespace ontonet
