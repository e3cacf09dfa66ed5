#include "logos/energy.hpp"

#include <stdexcept>

#include "solver/picks.hpp"

namespace ontonet {
namespace {

Graph renumbered_graph(const Problem& problem, std::span<const std::int64_t> edges) {
  std::vector<std::int64_t> place(problem.size()), ends;
  for (int object = 0; object < problem.size(); ++object) place[problem.bodies[object].id] = object;
  for (std::int64_t id : edges) ends.push_back(place.at(id));
  return Graph(problem.size(), ends);
}

}  // namespace

Task::Task(std::shared_ptr<const Problem> of, const Vector& references, const Vector& anchors,
           std::vector<bool> physical_rules, std::span<const std::int64_t> edges)
    : problem(std::move(of)),
      reference(problem->start),
      anchor(Vector::Zero(problem->size())),
      physical(std::move(physical_rules)),
      counts(static_cast<double>(anchors.size()), 0, 0),
      graph(renumbered_graph(*problem, edges)) {
  const int dim = problem->dim;
  if (references.size() != anchors.size() * dim)
    throw std::invalid_argument("the references have the wrong size");
  for (int object = 0; object < problem->size(); ++object) {
    const int id = problem->bodies[object].id;
    if (id >= anchors.size() || anchors[id] == 0) continue;
    reference.segment(problem->variable(object, 0), dim) = references.segment(id * dim, dim);
    anchor[object] = anchors[id];
  }
  for (const Term& term : problem->terms) {
    if (term.rule != kNone) counts[physical.at(term.rule) ? 1 : 2] += 1;
  }
  for (const Spacing& spacing : problem->shared->spacings) {
    const auto members = static_cast<double>(std::ranges::count_if(
        problem->bodies, [&](const Body& body) { return spacing.has(body); }));
    counts[physical.at(spacing.rule) ? 1 : 2] += members * (members - 1) / 2;
  }
  counts = counts.max(1);
}

Energy::Energy(const Task& task, const Context& context)
    : gradient(Vector::Zero(task.reference.size())),
      stiffness(task.anchor.size()),
      squared_norms(task.anchor.size()),
      task_(task),
      problem_(*task.problem),
      context_(context),
      pushed_(problem_.size()) {
  for (int variable = 0; variable < problem_.start.size(); ++variable) {
    // Turning is left to the final projection.
    if (problem_.mobility[variable] == 0 || variable % problem_.stride == problem_.dim)
      locked_.push_back(variable);
  }
}

void Energy::add(const Term& term, const State& state, const Parts& scale) {
  if (term.kind == Kind::choice) {
    for (const Term& part : problem_.options_of(term)[nearest_option(term, state)])
      add(part, state, scale);
    return;
  }
  const double value = value_of(term, state),
               miss = value - std::min(std::max(value, term.lower), term.upper);
  if (miss == 0) return;
  const int part = task_.part_of(term);
  const double weight = term.soft() ? 1 / term.softness : 1, factor = 2 * scale[part] * weight;
  sums_[part] += weight * square(miss);
  double norm = 0;
  evaluate(term, state, [&](int variable, double slope) {
    gradient[variable] += factor * miss * slope;
    norm += problem_.mobility[variable] > 0 ? square(slope) : 0;
  });
  problem_.for_each_object(term, [&, last = kNone](int object) mutable {
    if (std::exchange(last, object) != object)
      stiffness[object] += factor * norm, pushed_[object] = true;
  });
}

Parts Energy::measure(const State& state, const Parts& scale) {
  const int stride = problem_.stride;
  auto row = [&](auto& vector, int object) { return vector.segment(object * stride, stride); };
  sums_.setZero();
  for (int object = 0; object < problem_.size(); ++object) {
    const double pull = stiffness[object] = 2 * scale[0] * task_.anchor[object];
    const bool dirty = std::exchange(pushed_[object], false);
    squared_norms[object] = 0;
    if (task_.anchor[object] == 0) {
      if (dirty) row(gradient, object).setZero();
      continue;
    }
    const double distance = (row(state.x, object) - row(task_.reference, object)).squaredNorm();
    row(gradient, object) = pull * (row(state.x, object) - row(task_.reference, object));
    sums_[0] += task_.anchor[object] * distance;
    squared_norms[object] = square(pull) * distance;
  }

  for (const Term& term : problem_.terms) add(term, state, scale);
  if (problem_.spaced()) {
    const std::vector<Bounds> boxes = state.bounds(0, context_);
    auto relevant = [&](int a, int b) { return problem_.is_spaced(a, b); };
    auto add_pair = [&](int a, int b) {
      problem_.for_each_pair_term(a, b, [&](const Term& term) { add(term, state, scale); });
      return false;
    };
    // States travel far, and a list only grows.
    if (!near_.overflowed() && std::ssize(near_.pairs()) > longest_list_)
      near_ = NearPairs(kSkin), longest_list_ = 0;
    near_.update(boxes, relevant, [](int, int) { return false; }, context_);
    if (longest_list_ == 0) longest_list_ = 2 * std::ssize(near_.pairs()) + 4 * problem_.size();
    if (near_.overflowed()) {
      find_neighbours(
          boxes, [&](int a, int b) { return relevant(a, b) && add_pair(a, b); }, context_);
      near_ = NearPairs(kSkin), longest_list_ = 0;
    }
    for (auto [a, b] : near_.pairs()) {
      if (boxes[a].meets(boxes[b])) add_pair(a, b);
    }
  }

  for (int variable : locked_) gradient[variable] = 0, pushed_[variable / stride] = true;
  for (int object = 0; object < problem_.size(); ++object) {
    if (pushed_[object]) squared_norms[object] = row(gradient, object).squaredNorm();
  }
  return sums_;
}

}  // namespace ontonet
