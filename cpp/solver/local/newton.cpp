// Each round makes the nearby terms linear, and solves that problem to learn which of them push.
// Then it takes the Newton step on those, if that agrees; so it ends quadratically once they stay
// the same.
#include "solver/local/newton.hpp"

#include "model/tolerance.hpp"
#include "solver/local/kkt.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

// The step that allows for curvature. It stops short of a term that does not push yet; and is empty
// if it would not go downhill.
Vector curved_step(const State& state, const std::vector<Tight>& near, const Vector& straight,
                   const Context& context) {
  std::vector<Tight> pushing = near;
  std::erase_if(pushing,
                [](const Tight& t) { return t.multiplier == 0 && t.term.lower < t.term.upper; });
  Vector misses(pushing.size());
  for (int row = 0; row < misses.size(); ++row)
    misses[row] = pushing[row].term.bound(pushing[row].side) - value_of(pushing[row].term, state);
  auto [step, pushes, converged] =
      Kkt(state, pushing, context).solve(-cost_gradient(state), misses);
  if (!converged || step.dot(straight) <= 0) return {};
  double length = 1;
  for (const Tight& tight : near) {
    if (tight.multiplier != 0 || tight.term.lower == tight.term.upper) continue;
    double from = 0, rate = 0;
    from += evaluate(tight.term, state, [&](int variable, double slope) {
      from += slope * straight[variable], rate += slope * (step[variable] - straight[variable]);
    });
    if (tight.term.excess(from + length * rate) > allowance(tight.term, state, context) / 4)
      length = std::clamp((tight.term.bound(-rate) - from) / rate, 0.0, length);
  }
  return straight + length * (step - straight);
}

}  // namespace

Proposal newton_steps(const Job& job) {
  using namespace options::newton;
  const Problem& problem = job.problem;
  State state(problem, *job.guess);
  for (int round = 0; round < kMostSteps && !job.context.expired(); ++round) {
    std::vector<Tight> near =
        list_tight(state, problem.has_groups() ? kLongestStep : 1e300, job.context);
    Vector step = find_multipliers(state, near, job.context);
    if (step.size() == 0) break;
    if (problem.traits.curved) {
      if (Vector curved = curved_step(state, near, step, job.context); curved.size())
        step = std::move(curved);
    }
    double longest = 0;  // in sizes
    for (int object = 0; object < problem.size() && (problem.has_groups() || problem.turning());
         ++object) {
      const auto own = step.segment(problem.variable(object, 0), problem.stride);
      longest = std::max(longest, own.lpNorm<Eigen::Infinity>() / problem.bodies[object].size);
    }
    const double settled = kSettled * (state.x - problem.start).lpNorm<Eigen::Infinity>() +
                           kRounding * state.x.lpNorm<Eigen::Infinity>();
    state.x += step / std::max(1.0, longest / kLongestStep);
    state.refresh();
    if (step.lpNorm<Eigen::Infinity>() <= settled) break;
  }
  return {std::move(state.x)};
}

}  // namespace ontonet
