#include "solver/search/search.hpp"

#include "solver/search/record_tree.hpp"

namespace ontonet {
namespace {

using search::Goal;

struct SceneTree : search::Tree<SceneTree> {
  using Tree::Tree;
};

Proposal explore(const Problem& problem, Goal goal, Budget& budget, const Context& context) {
  return problem.cells.empty() ? SceneTree(problem, goal, context).propose(budget)
                               : search::RecordTree(problem, goal, context).propose(budget);
}

}  // namespace

std::unique_ptr<RecordSearch> RecordSearch::of(const Problem& problem, const Context& context) {
  return std::make_unique<search::RecordTree>(problem, Goal::nearest, context);
}

Proposal find_nearest(const Job& job) {
  Budget budget(job.context, job.context.work(job.search_work));
  return explore(job.problem, Goal::nearest, budget, job.context);
}

Proposal search_any(const Problem& problem, Budget& budget, const Context& context) {
  Problem unweighted = problem;
  unweighted.mobility = (problem.mobility.array() > 0).cast<double>();
  for (Cell& cell : unweighted.cells) cell.charge = Cell::kSquared;
  for (Term& term : unweighted.terms) {
    if (term.soft()) term = {.a = term.a};  // holds everywhere
  }
  return explore(unweighted, Goal::any, budget, context);
}

Proposal find_any(const Job& job) {
  Budget budget(job.context, job.context.work(job.search_work));
  return search_any(job.problem, budget, job.context);
}

}  // namespace ontonet
