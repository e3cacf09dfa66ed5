#include "logos/energy.hpp"

#include <stdexcept>

#include "solver/local/picks.hpp"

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
  for (const Group& spacing : problem->groups) {
    const auto members = static_cast<double>(std::ranges::count_if(
        problem->bodies, [&](const Body& body) { return spacing.has(body); }));
    counts[physical.at(spacing.rule) ? 1 : 2] += members * (members - 1) / 2;
  }
  counts = counts.max(1);
}

Energy::Energy(const Task& task, const Context& context)
    : stiffness(task.anchor.size()),
      squared_norms(task.anchor.size()),
      task_(task),
      problem_(*task.problem),
      context_(context),
      head_(problem_.space),
      gradient_(Vector::Zero(task.reference.size())),
      tail_distances_(Vector::Zero(task.anchor.size())) {
  for (int object = 0; object < problem_.size(); ++object) {
    for (int k = 0; k < problem_.stride; ++k) {
      // Turning is left to the final projection.
      if (problem_.mobility[problem_.variable(object, k)] > 0 && k < problem_.dim) continue;
      locked_.push_back(problem_.variable(object, k));
      if (k >= head_) head_ = problem_.stride;
    }
  }
}

void Energy::move(int object, double gain, const Vector& from, Vector& to) {
  const int first = object * problem_.stride, rest = problem_.stride - head_;
  to.segment(first, head_) = from.segment(first, head_) + gain * gradient_.segment(first, head_);
  if (pulls_[object] == 0) return;
  const auto tail = from.segment(first + head_, rest);
  to.segment(first + head_, rest) =
      tail + gain * pulls_[object] * (tail - task_.reference.segment(first + head_, rest));
  tail_distances_[object] *= square(1 + gain * pulls_[object]);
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
  auto in_head = [&](int variable, int object) {
    const int place = variable - object * problem_.stride;
    return place >= 0 && place < head_;
  };
  evaluate(term, state, [&](int variable, double slope) {
    gradient_[variable] += factor * miss * slope;
    tail_pushed_ |= !in_head(variable, term.a) && !in_head(variable, term.b);
    norm += problem_.mobility[variable] > 0 ? square(slope) : 0;
  });
  problem_.for_each_object(term, [&, last = kNone](int object) mutable {
    if (std::exchange(last, object) != object) stiffness[object] += factor * norm;
  });
}

Parts Energy::measure(const State& state, const Parts& scale, bool moved) {
  const int stride = problem_.stride;
  auto head = [&](auto& vector, int object) { return vector.segment(object * stride, head_); };
  auto tail = [&](auto& vector, int object) {
    return vector.segment(object * stride + head_, stride - head_);
  };
  sums_.setZero();
  stiffness = pulls_ = 2 * scale[0] * task_.anchor;
  for (int object = 0; object < problem_.size(); ++object) {
    const auto offset = head(state.x, object) - head(task_.reference, object);
    head(gradient_, object) = pulls_[object] * offset;
    if (task_.anchor[object] == 0) continue;
    if (!moved)
      tail_distances_[object] =
          (tail(state.x, object) - tail(task_.reference, object)).squaredNorm();
    sums_[0] += task_.anchor[object] * (offset.squaredNorm() + tail_distances_[object]);
  }

  for (const Term& term : problem_.terms) add(term, state, scale);
  if (problem_.has_groups()) {
    const std::vector<Bounds> boxes = state.bounds(0, context_);
    auto relevant = [&](int a, int b) { return problem_.is_kept_apart(a, b); };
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

  if (tail_pushed_ && head_ < stride) return head_ = stride, measure(state, scale, false);
  for (int variable : locked_) gradient_[variable] = 0;
  for (int object = 0; object < problem_.size(); ++object) {
    squared_norms[object] =
        head(gradient_, object).squaredNorm() + square(pulls_[object]) * tail_distances_[object];
  }
  return sums_;
}

}  // namespace ontonet
