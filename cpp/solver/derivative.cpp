#include "solver/derivative.hpp"

#include "model/evaluate.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

Vector with_obstacles(const Problem& problem, std::span<const double> answer) {
  Vector x = problem.start;
  std::ranges::copy(answer, x.begin());
  return x;
}

}  // namespace

Derivative::Derivative(const std::shared_ptr<const Structure>& structure, const Values& values,
                       const ValueSlots& slots, std::span<const double> answer,
                       const Context& context)
    : values_(values),
      slots_(slots),
      context_(context),
      problem_(build(structure, values, &origins_)),
      state_(problem_, with_obstacles(problem_, answer)),
      terms_(list_tight(state_, 0, context)) {
  // Straight terms need no multipliers: the answer keeps to all that are tight.
  if (problem_.traits.curved) find_multipliers(state_, terms_, context_);
  const int variables = static_cast<int>(state_.x.size()), extents = std::min(problem_.space, 3);
  for (int row = 0; row < std::ssize(terms_); ++row) {
    const Tight& tight = terms_[row];
    const Origin* origin = tight.paired ? nullptr : &origins_[tight.source.rule];
    if (origin && origin->slot(tight.side) != kNone)
      rates_.push_back({variables + row, origin->slot(tight.side), origin->sense});
    if (origin && origin->statement->verb >= Verb::rows) continue;
    for (int object : {tight.source.a, tight.source.b}) {
      if (object == kNone || !problem_.bodies[object].has_extent()) continue;
      Body& body = problem_.bodies[object];
      const bool ball = !values.radii.empty() && values.radii[object] > 0;
      for (int k = 0; k < extents && slots.sizes != kNone && !ball; ++k)
        rate_extent(row, object, body.half[k], slots.sizes + object * extents + k, 0.5);
      if (slots.radii != kNone && ball)
        rate_extent(row, object, body.box ? body.half.x() : body.radius, slots.radii + object, 1);
    }
  }
  rate_weights();
  kkt_.emplace(state_, terms_, context);
  misread_ = problem_.is_convex() && problem_.traits.rows && !is_stationary();
}

// An answer that stopped just inside its bounds hides which are tight, and would slide on.
bool Derivative::is_stationary() {
  Vector misses = Vector::Zero(std::ssize(terms_));
  for (int row = 0; row < misses.size(); ++row) {
    const auto& [term, side] = std::tie(terms_[row].term, terms_[row].side);
    if (term.soft()) misses[row] = term.bound(side) - value_of(term, state_);
  }
  const Vector step = kkt_->solve(-cost_gradient(state_), misses).u;
  return step.norm() <= options::newton::kStationary * (state_.x - problem_.start).norm() +
                            kRounding * state_.x.norm();
}

std::optional<Term> Derivative::term_now(const Tight& tight) {
  std::optional<Term> source;
  if (tight.paired) {
    problem_.for_each_pair_term(tight.source.a, tight.source.b, [&](const Term& term) {
      if (term.rule == tight.source.rule && term.corner_a == tight.source.corner_a) source = term;
    });
  } else {
    source = restate(problem_, values_, origins_[tight.source.rule]);
  }
  return source ? facet_of(*source, tight.facet, state_) : source;
}

// Sizes are folded into terms in many ways, so this states the term again with the extent a little
// larger and smaller. Most are linear in it, and then the difference is exact.
void Derivative::rate_extent(int row, int object, double& extent, int slot, double factor) {
  const Tight& tight = terms_[row];
  Body& body = problem_.bodies[object];
  const double held = extent, size = body.size, step = options::newton::kProbe * size;
  const std::size_t first = rates_.size();
  double rate = 0;
  for (double sense : {1, -1}) {
    extent = held + sense * step;
    if (size == 2 * held) body.size = 2 * extent;
    const std::optional<Term> term = term_now(tight);
    const double scale = sense * factor / (2 * step);
    if (!term) rate = kNotANumber;
    if (!term) continue;
    rate +=
        scale * (term->bound(tight.side) - evaluate(*term, state_, [&](int variable, double slope) {
                   if (tight.multiplier != 0 && !(tight.term.straight() && !problem_.turning()))
                     rates_.push_back({variable, slot, scale * tight.multiplier * slope});
                 }));
  }
  extent = held, body.size = size;
  if (!std::isfinite(rate))
    rates_.resize(first);  // the term changes its kind here
  else if (rate != 0)
    rates_.push_back({static_cast<int>(state_.x.size()) + row, slot, rate});
}

// A turn by θ costs weight·(2·arm·sin(θ/2))², where arm is half the diagonal in plan.
void Derivative::rate_weights() {
  const int count = problem_.structure->count, dim = problem_.dim;
  const bool by_object = std::ssize(values_.weights) == count;
  const Vector gradient = cost_gradient(state_);
  for (int object = 0; object < count; ++object) {
    for (int k = 0; k < problem_.stride && slots_.weights != kNone; ++k) {
      const int variable = problem_.variable(object, k);
      rates_.push_back({variable, slots_.weights + (by_object ? object : object * dim + k % dim),
                        -gradient[variable] * problem_.mobility[variable]});
    }
    const Body& body = problem_.bodies[object];
    for (int k = 0; k < 2 && slots_.sizes != kNone && body.turns && body.box; ++k) {
      const int turn = problem_.variable(object, dim);
      rates_.push_back({turn, slots_.sizes + object * std::min(problem_.space, 3) + k,
                        -gradient[turn] * body.half[k] / square(body.arm)});
    }
  }
}

Kkt::Answer Derivative::solve(const Vector& g, const Vector& r) {
  Kkt::Answer answer = kkt_->solve(g, r);
  answer.converged &= !misread_;
  return answer;
}

Vector Derivative::widened(std::span<const double> positions) const {
  Vector wide = Vector::Zero(state_.x.size());
  for (int k = 0; k < std::ssize(positions); ++k)
    wide[k + k / problem_.dim * problem_.turning()] = positions[k];
  return wide;
}

// Visits the coordinates of each anchor, which follows its object's start: the index of that among
// the positions, and the anchor's variable.
template <class Visit>
void Derivative::for_each_anchored(Visit&& visit) const {
  int anchor = problem_.structure->count;
  for (const Obstacle& obstacle : problem_.structure->obstacles) {
    for (int k = 0; k < problem_.dim && obstacle.anchor_of != kNone; ++k)
      visit(obstacle.anchor_of * problem_.dim + k, problem_.variable(anchor, k));
    ++anchor;
  }
}

void Derivative::push_forward(std::span<const double> dx, std::span<const double> dparameters,
                              std::span<double> dy) {
  const auto free = problem_.mobility.array() > 0;
  Vector input = widened(dx);
  for_each_anchored([&](int k, int variable) { input[variable] = dx.empty() ? 0 : dx[k]; });
  const Vector carried = free.select(0, input);  // locked variables follow x
  Vector g =
      free.select(input.array() / problem_.mobility.array(), 0).matrix() - kkt_->bend(carried);
  Vector r = -kkt_->times(carried);
  for (const auto& [index, slot, rate] : rates_)
    (index < g.size() ? g[index] : r[index - g.size()]) += rate * dparameters[slot];
  const auto [u, v, converged] = solve(g, r);
  for (int k = 0; k < std::ssize(dy); ++k) {
    const int variable = k + k / problem_.dim * problem_.turning();
    dy[k] = converged ? u[variable] + carried[variable] : kNotANumber;
  }
}

void Derivative::pull_back(std::span<const double> dy, std::span<double> dx,
                           std::span<double> dparameters) {
  const Vector g = widened(dy);
  const auto [u, v, converged] = solve(g, Vector::Zero(std::ssize(terms_)));
  const Vector carried = g - kkt_->bend(u) - kkt_->transposed_times(v);
  for (int k = 0; k < std::ssize(dx); ++k) {
    const int variable = k + k / problem_.dim * problem_.turning();
    const double mobility = problem_.mobility[variable];
    dx[k] = !converged ? kNotANumber : (mobility > 0 ? u[variable] / mobility : carried[variable]);
  }
  if (!dx.empty()) for_each_anchored([&](int k, int variable) { dx[k] += carried[variable]; });
  for (const auto& [index, slot, rate] : rates_)
    dparameters[slot] +=
        converged ? rate * (index < u.size() ? u[index] : v[index - u.size()]) : kNotANumber;
}

void Derivative::write_multipliers(std::span<double> by_row) {
  if (!problem_.traits.curved) find_multipliers(state_, terms_, context_);
  for (const Tight& tight : terms_) {
    if (tight.paired) continue;
    const Origin& origin = origins_[tight.source.rule];
    if (origin.row != kNone) by_row[origin.row] += origin.sense * tight.multiplier;
  }
}

}  // namespace ontonet
