#include "solver/local/stationary.hpp"

#include "model/alternatives.hpp"
#include "model/shapes.hpp"
#include "solver/convex/sparse.hpp"
#include "solver/local/picks.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

int count_facets(const Term& term, const State& state) {
  const Problem& problem = state.problem;
  if (term.soft()) return 0;
  if (term.kind == Kind::farthest && !problem.bodies[term.a].shape)
    return 1 << std::min(problem.space, 3);
  const bool touching = term.kind == Kind::gap && term.upper == 0 &&
                        !problem.depends_on_turn(term) &&
                        problem.bodies[term.a].radius + problem.bodies[term.b].radius == 0;
  return touching ? 10 : 0;
}

class Lister {
 public:
  Lister(const State& state, double reach, const Context& context)
      : state_(state), problem_(state.problem), reach_(reach), context_(context) {}

  std::vector<Tight> run() {
    for (const Term& term : problem_.terms) visit(term, false);
    if (!problem_.has_groups()) return std::move(found_);
    auto kept_apart = [&](int a, int b) { return problem_.is_kept_apart(a, b); };
    const double margin = reach_ + options::newton::kTight * kShareOfLength;
    for (auto [a, b] : find_neighbours(state_.bounds(margin, context_), kept_apart, context_).pairs)
      problem_.for_each_pair_term(a, b, [&](const Term& term) { visit(term, true); });
    return std::move(found_);
  }

 private:
  int best_option(const Term& choice) const {
    if (choice.soft()) return nearest_option(choice, state_);
    const auto all = problem_.options_of(choice);
    auto worst = [&](const std::vector<Term>& option) {
      double most = -kInfinity;
      for (const Term& part : option) most = std::max(most, violation(part, state_));
      return most;
    };
    return static_cast<int>(std::ranges::min_element(all, {}, worst) - all.begin());
  }

  void visit(const Term& term, bool paired) {
    if (problem_.is_constant(term)) return;
    if (term.kind == Kind::choice) {
      for (const Term& part : problem_.options_of(term)[best_option(term)]) visit(part, false);
    } else if (term.kind == Kind::shapes && term.lower > -kInfinity && !term.soft()) {
      // Shapes may touch in several places at once.
      const double size = problem_.smaller_size(term);
      const double sweep = std::min(reach_, options::newton::kLongestStep) *
                               (size < kInfinity ? size : problem_.bodies[term.a].size) +
                           options::newton::kTight * allowance(term, state_, context_);
      for (auto [a, b] : pieces_of(term, state_).all_within(term.lower + sweep)) {
        Term touching = term;
        touching.first = a, touching.second = b;
        watch({.term = touching, .source = touching, .paired = paired});
      }
    } else if (const int facets = count_facets(term, state_); facets == 0) {
      watch({.term = term, .source = term, .paired = paired});
    } else {
      for (int facet = 0; facet < facets; ++facet) {
        if (const auto smooth = facet_of(term, facet, state_))
          watch({.term = *smooth, .source = term, .paired = paired, .facet = facet});
      }
    }
  }

  void watch(Tight tight) {
    const Term& term = tight.term;
    double sweep = 0;  // how far f may change
    const double value = evaluate(term, state_, [&](int variable, double slope) {
      if (reach_ > 0 && problem_.mobility[variable] > 0)
        sweep += reach_ * std::abs(slope) * problem_.bodies[variable / problem_.stride].size;
    });
    if (!term.soft()) sweep += options::newton::kTight * allowance(term, state_, context_);
    if (!(term.excess(value) > -sweep ||
          (term.excess(value) == 0 && (!term.soft() || term.lower == term.upper))))
      return;
    tight.side = term.lower - value >= value - term.upper ? 1 : -1;
    found_.push_back(tight);
  }

  const State& state_;
  const Problem& problem_;
  double reach_;
  const Context& context_;
  std::vector<Tight> found_;
};

}  // namespace

std::vector<Tight> list_tight(const State& state, double reach, const Context& context) {
  return Lister(state, reach, context).run();
}

// A box is in a ball if each corner is. Two boxes touch if no side parts them.
std::optional<Term> facet_of(const Term& term, int facet, const State& state) {
  std::optional<Term> found = term;
  if (facet == kNone) return found;
  if (term.kind == Kind::farthest)
    return found->corner_a = static_cast<std::int8_t>(facet + 1), found;
  found.reset();
  for_each_axis(state.pair(term.a, term.b), 0, [&, index = 0](const SeparatingAxis& axis) mutable {
    if (index++ == facet / 2)
      found = side_term(term, {facet, 0, (facet % 2 ? -1 : 1) * axis.normal, axis.need}, false);
  });
  return found;
}

Vector cost_gradient(const State& state) {
  const Problem& problem = state.problem;
  Vector gradient = state.x - problem.start;
  for (int object = 0; object < problem.size() && problem.turning(); ++object) {
    gradient[problem.variable(object, problem.dim)] =
        problem.bodies[object].arm * std::sin(state.turn(object));
  }
  return (problem.mobility.array() > 0).select(gradient.array() / problem.mobility.array(), 0);
}

Vector find_multipliers(const State& state, std::span<Tight> terms, const Context& context) {
  // Its variables are the step, and it is one object.
  Problem flat;
  flat.dim = flat.space = flat.stride = static_cast<int>(state.x.size());
  flat.bodies.resize(1);
  flat.mobility = state.problem.mobility;
  flat.start = -flat.mobility.cwiseProduct(cost_gradient(state));
  for (Tight& tight : terms) {
    const Term& term = tight.term;
    Term row{.softness = term.softness,
             .a = 0,
             .first = static_cast<int>(flat.entries.size()),
             .kind = Kind::linear};
    double rounding = 0;
    const double value = evaluate(term, state, [&](int variable, double slope) {
      rounding += kRounding * std::abs(slope * state.x[variable]);
      if (slope != 0) flat.entries.push_back({variable, slope});
    });
    const auto entries = std::span(flat.entries).subspan(row.first);
    std::ranges::sort(entries, {}, &Entry::variable);
    row.lower = term.lower - value, row.upper = term.upper - value;
    row.second = static_cast<int>(entries.size());
    row.tolerance = static_cast<float>(std::max(term.allowed(context) / 2, rounding));
    flat.terms.push_back(row), tight.multiplier = 0;
  }
  Proposal proposal =
      solve_sparse({flat, {context.control, 1, 0, context.time_limit, 1, context.start}, 0});
  for (const auto& [value, slot, cut] : proposal.evidence.multipliers) {
    if (proposal.x.size()) terms[slot].multiplier = value, terms[slot].side = sign(value);
  }
  return std::move(proposal.x);
}

}  // namespace ontonet
