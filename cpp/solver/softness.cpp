#include "solver/softness.hpp"

namespace ontonet {

// The terms are those that the builder would make of such rules, so the answer is the same too.
Variant::Variant(const Problem& given, Soft soft) : problem(given) {
  auto restate = [&](std::vector<Term>& terms) {
    for (Term term : std::exchange(terms, {})) {
      if (!term.soft()) {
        terms.push_back(term);
      } else if (soft == Soft::hardened) {
        term.softness = 0;
        problem.for_each_corner(term, [&](const Term& made) { terms.push_back(made); });
      }
    }
  };
  restate(problem.terms);
  std::ranges::for_each(problem.options, restate);
  if (soft == Soft::dropped)
    std::erase_if(problem.terms, [&](const Term& term) {
      return term.kind == Kind::choice &&
             std::ranges::any_of(problem.options_of(term),
                                 [](const auto& option) { return option.empty(); });
    });
  for (const Group& group : given.groups) {
    if (group.softness == 0 || soft == Soft::hardened)
      groups_.push_back(group), groups_.back().softness = 0;
  }
  problem.groups = groups_, problem.chain.clear();
  problem.classify();
  problem.find_chain();
}

}  // namespace ontonet
