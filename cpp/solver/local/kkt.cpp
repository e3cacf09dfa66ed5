#include "solver/local/kkt.hpp"

#include "model/evaluate.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

bool needs_probe(const Problem& problem, const Tight& tight) {
  const Term& term = tight.term;
  return tight.multiplier != 0 && term.kind != Kind::radial && term.kind != Kind::heading &&
         (problem.depends_on_turn(term) || !(term.straight() || term.kind == Kind::apart));
}

}  // namespace

Kkt::Kkt(const State& state, std::span<const Tight> terms, const Context& context)
    : state_(state),
      problem_(state.problem),
      terms_(terms),
      budget_(context, std::numeric_limits<std::int64_t>::max()),
      slopes_(std::ssize(terms), state.x.size()),
      softness_(std::ssize(terms)) {
  std::vector<Entry> entries;
  for (int row = 0; row < std::ssize(terms); ++row) {
    const Term& term = terms[row].term;
    entries.clear();
    evaluate(term, state, [&](int variable, double slope) {
      if (slope != 0) entries.push_back({variable, slope});
    });
    std::ranges::sort(entries, {}, &Entry::variable);
    slopes_.startVec(row);
    for (const auto& [variable, slope] : entries) slopes_.insertBack(row, variable) = slope;
    softness_[row] = term.softness;
    if (needs_probe(problem_, terms[row]))
      probe_ = std::min(probe_, options::newton::kProbe * problem_.bodies[term.a].size);
  }
  slopes_.finalize();
  sizes_ = (slopes_.cwiseAbs2() * problem_.mobility).array() + softness_;
  sizes_ = (sizes_ > 0).select(sizes_, kInfinity);  // a row that no move affects is left out
  equations_.load(slopes_);
  equations_.set(problem_.mobility, softness_ + options::newton::kDampings[0] * sizes_);
}

Vector Kkt::bend(const Vector& u) const {
  Vector out = Vector::Zero(u.size());
  for (int object = 0; object < problem_.size() && problem_.turning(); ++object) {
    const int turn = problem_.variable(object, problem_.dim);
    if (problem_.turns(object))
      out[turn] = (std::cos(state_.turn(object)) - 1) * u[turn] / problem_.mobility[turn];
  }
  // A length's curvature is (I − kkᵀ) / f.
  for (const auto& [term, multiplier, side, source, paired, facet] : terms_) {
    if (term.kind != Kind::radial || multiplier == 0) continue;
    const int a = problem_.variable(term.a, term.first), b = problem_.variable(term.b, term.first);
    auto offset = [&](const Vector& v, int k) {
      return v[a + k] - (term.b == kNone ? 0 : v[b + k]);
    };
    double squared = 0, along = 0;
    for (int k = 0; k < term.second; ++k)
      squared += square(offset(state_.x, k)), along += offset(state_.x, k) * offset(u, k);
    for (int k = 0; k < term.second && squared > 0; ++k) {
      const double force =
          multiplier * (offset(u, k) - along / squared * offset(state_.x, k)) / std::sqrt(squared);
      out[a + k] -= force;
      if (term.b != kNone) out[b + k] += force;
    }
  }
  const double step = probe_ / u.lpNorm<Eigen::Infinity>();
  if (!std::isfinite(step)) return out;
  for (double sense : {1, -1}) {
    const State beside(problem_, state_.x + sense * step * u);
    for (const Tight& tight : terms_) {
      if (!needs_probe(problem_, tight)) continue;
      const double factor = sense * tight.multiplier / (2 * step);
      evaluate(tight.term, beside,
               [&](int variable, double slope) { out[variable] -= factor * slope; });
    }
  }
  return out;
}

// Damping picks the shortest v where rows depend on each other, and refinement takes it out of u.
Kkt::Answer Kkt::solve_straight(const Vector& g, const Vector& r) {
  using namespace options::newton;
  const auto mobility = problem_.mobility.array();
  for (;; equations_.set(problem_.mobility, softness_ + kDampings[++damping_] * sizes_)) {
    Answer answer{mobility * g.array(), Vector::Zero(r.size()), false};
    double size = answer.u.dot(g), change = 0;
    for (int round = 0; round < kRefinements; ++round) {
      const Array left = (times(answer.u) - r).array() - softness_ * answer.v.array();
      const Vector more = equations_.solve(left, budget_), pull = transposed_times(more);
      answer.v += more, answer.u.array() -= mobility * pull.array();
      change = (mobility * pull.array().square()).sum();
      size = std::max(size, change);
      if (change <= square(kPrecision) * size) break;
    }
    answer.converged = change <= square(kAcceptable) * size;
    if (change <= square(kPrecision) * size || damping_ + 1 == std::size(kDampings)) return answer;
  }
}

Kkt::Answer Kkt::solve(const Vector& g, const Vector& r) {
  using namespace options::newton;
  Answer answer = solve_straight(g, r);
  if (!problem_.traits.curved) return answer;
  const Vector none = Vector::Zero(r.size());
  const auto mobility = problem_.mobility.array();
  auto weigh = [&](const Vector& u) -> Vector {
    return (mobility > 0).select(u.array() / mobility, 0);
  };
  // Each direction (u, v) keeps J·u = S·v, so the second equation holds throughout.
  Vector left = -bend(answer.u);
  Answer direction = solve_straight(left, none);
  auto energy = [&](const Answer& of) {
    return of.u.dot(weigh(of.u)) + (softness_ * of.v.array().square()).sum();
  };
  double size = energy(direction);
  const double scale = size + energy(answer);
  for (int step = 0; step < kMostDirections && size > square(kPrecision) * scale; ++step) {
    const Vector bent = bend(direction.u);
    const double length = size / (energy(direction) + direction.u.dot(bent));
    answer.u += length * direction.u, answer.v += length * direction.v;
    left -= length * (weigh(direction.u) + bent + transposed_times(direction.v));
    const Answer next = solve_straight(left, none);
    const double before = std::exchange(size, energy(next));
    direction.u = next.u + size / before * direction.u,
    direction.v = next.v + size / before * direction.v;
  }
  answer.v += solve_straight(left, none).v;
  answer.converged &= size <= square(kAcceptable) * scale;
  return answer;
}

}  // namespace ontonet
