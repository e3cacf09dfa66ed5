#include "solver/local/working_copy.hpp"

#include "model/spacing.hpp"
#include "model/tolerance.hpp"

namespace ontonet {
namespace {

bool is_far_from_the_origin(const Problem& problem) {
  for (int object = 0; object < problem.size(); ++object) {
    if (problem.rounding_of(object) > kShareOfLength * problem.bodies[object].size / 8) return true;
  }
  return false;
}

}  // namespace

bool needs_working_copy(const Problem& problem) {
  return problem.traits.unsized || is_far_from_the_origin(problem);
}

Problem working_copy(Problem problem, const Context& context, const Vector* at) {
  const State state(problem, at ? *at : problem.start);
  const double beyond =
      typical_spacing({problem.start.data(), static_cast<std::size_t>(problem.start.size())},
                      problem.stride, problem.space, problem.dim);
  auto aim = [&](auto& self, Term& term) -> void {
    if (term.kind == Kind::choice) {
      term.tolerance = std::numeric_limits<float>::max();
      for (int k = term.first; k < term.first + term.second; ++k) {
        for (Term& part : problem.options[k])
          self(self, part), term.tolerance = std::min(term.tolerance, part.tolerance);
      }
      return;
    }
    double length = 0;
    if (term.tolerance == 0 && !(at && !term.soft())) {
      evaluate(term, state, [&](int variable, double slope) {
        const bool spatial = variable % problem.stride < problem.space;
        const double size = spatial ? problem.bodies[variable / problem.stride].size : beyond;
        if (size < kInfinity)
          length = std::max(length, size * (term.straight() ? std::abs(slope) : 1));
      });
    }
    term.tolerance = static_cast<float>(
        std::max({allowance(term, state, context), kShareOfLength * length, 1e-30}));
  };
  for (Term& term : problem.terms) aim(aim, term);
  problem.rounds_pairs = is_far_from_the_origin(problem);
  return problem;
}

}  // namespace ontonet
