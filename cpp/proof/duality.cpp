#include "proof/duality.hpp"

namespace ontonet {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kLongEpsilon = std::numeric_limits<long double>::epsilon();

// Σ λᵢaᵢ counts as 0 if each entry is this share of its parts: the last bits of the coefficients.
constexpr double kCancelled = 64 * kEpsilon;
// And for a bound, whose multipliers are sums of many steps.
constexpr double kBalanced = 1e-11;

}  // namespace

Combination::Combination(State& start, const Pins& pins, const Cells& cells, const Context& context)
    : start_(start),
      problem_(start.problem),
      pins_(pins),
      cells_(cells),
      context_(context),
      pull_(Vector::Zero(start.x.size())) {}

void Combination::clear() {
  // A large problem may have many short rays, so those clear only what they touched.
  for (int variable : touched_) pull_[variable] = pull_size_[variable] = 0;
  if (std::exchange(bounding_, false)) pull_.setZero();
  demand_ = doubt_ = 0;
  soft_.clear(), touched_.clear();
}

void Combination::add(const Term& term, const Multiplier& multiplier, std::span<const double> cuts,
                      bool ray) {
  const double lambda = multiplier.value, bound = term.bound(lambda);
  const bool tangent = term.round() && lambda < 0 && multiplier.cut >= 0;
  const bool constant = term.kind == Kind::heading || term.kind == Kind::never;  // once pinned
  if (!(term.straight() || tangent || constant) || !std::isfinite(lambda * bound) ||
      pins_.open_object(term) != kNone || (ray && term.soft()) || cells_.is_lone(term))
    return;
  // The penalty of a term that nothing can change is counted apart.
  if (term.soft() && multiplier.slot < std::ssize(problem_.terms) && problem_.is_constant(term))
    return;
  bounding_ |= !ray;
  if ((ray || !problem_.cells.empty()) && pull_size_.size() == 0) pull_size_.setZero(pull_.size());

  double* x = start_.x.data();
  auto is_free = [&](int variable) {
    return problem_.mobility[variable] > 0 &&
           (!problem_.turning() || variable % problem_.stride < problem_.dim);
  };
  auto move_to = [&](auto&& place) {
    variables_.clear();
    evaluate(term, start_, [&](int variable, double) { variables_.push_back(variable); });
    for (std::size_t k = 0; k < variables_.size(); ++k) {
      if (is_free(variables_[k])) x[variables_[k]] = place(k, variables_[k]);
    }
  };
  if (tangent) {
    move_to([&](std::size_t k, int) {
      return multiplier.cut + k < cuts.size() ? cuts[multiplier.cut + k] : 0;
    });
  }

  // `sum` is the row's value at the start.
  double size = 0, shift = 0;
  const double value = evaluate(term, start_, [&](int variable, double slope) {
    if (term.kind == Kind::linear) size += std::abs(slope * x[variable]);
    if (tangent) shift += slope * (problem_.start[variable] - x[variable]) * is_free(variable);
    if (!is_free(variable)) return;
    pull_[variable] += lambda * slope;
    if (!ray && cells_.hold(variable) == Cells::Hold::none) return;
    // A unit normal is rounded as a whole.
    pull_size_[variable] += std::abs(lambda * (term.kind <= Kind::linear ? slope : 1));
    touched_.push_back(variable);
  });
  const long double sum = term.kind == Kind::linear
                              ? precise_value(problem_.entries_of(term), start_.x)
                              : value + shift;
  if (tangent) move_to([&](std::size_t, int variable) { return problem_.start[variable]; });

  demand_ += lambda * (bound - sum);
  const double rounding =
      kEpsilon * (std::abs(bound) + std::abs(static_cast<double>(sum)) + std::abs(shift)) +
      (size > 0 ? kLongEpsilon * size * term.second : 0);
  doubt_ +=
      std::abs(lambda) * (ray ? 8 * rounding + allowance(term, start_, context_) / 2 : rounding);
  if (term.soft()) soft_.push_back({multiplier.slot, std::abs(lambda) * std::sqrt(term.softness)});
}

double Combination::bound() {
  for (int variable : touched_) {
    if (std::abs(pull_[variable]) > kBalanced * pull_size_[variable]) return -kInfinity;
    pull_[variable] = 0;
  }
  // The tangents of one soft term share its violation, so their multipliers add up.
  if (!std::ranges::is_sorted(soft_, {}, &Soft::slot)) std::ranges::sort(soft_, {}, &Soft::slot);
  double give = 0;
  for (std::size_t k = 0; k < soft_.size();) {
    double root = soft_[k].root;
    while (++k < soft_.size() && soft_[k].slot == soft_[k - 1].slot) root += soft_[k].root;
    give += square(root);
  }
  const double strain = (problem_.mobility.array() * pull_.array().square()).sum();
  const double bound = 2 * (static_cast<double>(demand_) - doubt_) - strain - give;
  return std::isfinite(bound) ? bound : -kInfinity;
}

void Combination::place(Vector& x) const { x = start_.x + problem_.mobility.cwiseProduct(pull_); }

bool Combination::pulls(int variable) const {
  return !(std::abs(pull_[variable]) <= kCancelled * pull_size_[variable]);
}

}  // namespace ontonet
