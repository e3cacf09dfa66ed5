// The unknowns v are z and the rows' values w, tied by A·z + softness·λ = w. Each finite bound of
// one has a slack s > 0 and a price y > 0, and Newton steps follow s·y = μ down to 0. Eliminating
// them leaves the normal equations, with T and D the inverse curvatures of z and of w.
#include "solver/convex/polyhedron.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using namespace options::sparse;

// The longest step, up to 2, that keeps the values positive.
double reach(const Array& values, const Array& step) {
  return values.size() ? 1 / std::max(0.5, (-step / values).maxCoeff()) : 2;
}

class InteriorPoint {
 public:
  explicit InteriorPoint(Findings& findings)
      : findings_(findings),
        set_(findings.set),
        equations_(findings.equations),
        n_(set_.least.size()),
        m_(set_.lower.size()),
        low_(n_ + m_),
        high_(n_ + m_),
        lambda_(Array::Zero(m_)) {
    low_ << set_.least, set_.lower, high_ << set_.most, set_.upper;
    std::vector<double> senses, bounds;
    for (int k = 0; k < n_ + m_; ++k) {
      for (double sense : {1, -1}) {
        const double bound = sense > 0 ? low_[k] : -high_[k];
        if (low_[k] < high_[k] && !std::isinf(bound))
          owners_.push_back(k), senses.push_back(sense), bounds.push_back(bound);
      }
    }
    senses_ = Array::Map(senses.data(), std::ssize(senses));
    bounds_ = Array::Map(bounds.data(), std::ssize(bounds));
  }

  bool run() {
    begin();
    double length = 1;
    for (int step = 0, near = 0; step < kMostInteriorSteps && !findings_.budget.exhausted();
         ++step) {
      const Array pull = equations_.transposed_times(lambda_),
                  values = equations_.times(v_.head(n_));
      const double cost =
          (v_.head(n_).square().sum() + (set_.softness * lambda_.square()).sum()) / 2;
      const double gap = (s_ * y_).sum() / cost;
      if (!std::isfinite(gap) && cost != 0) break;
      if (gap < kInteriorGap) {
        const Array z = set_.clip(v_.head(n_));
        const auto grade = findings_.consider(z, equations_.times(z), signed_multipliers(), pull);
        if (grade == Findings::exact) return true;
        // Newton steps land on the bounds exactly, once it is clear which.
        const bool last = ++near > kStepsNearTheEnd || (grade == Findings::near && gap < kLastGap);
        if ((last || near % kStepsBetweenLandings == 1) && land()) return true;
        if (last) break;
      }
      if (step > 1 && (length < 0.5 || gap < kInteriorGap) &&
          (findings_.consider_ray(dlambda_) || findings_.consider_ray(lambda_)))
        return true;
      length = advance(pull, values, cost, gap);
    }
    return findings_.grade >= Findings::near;
  }

 private:
  // The nearest point to the equalities, held loosely to the bounds; then slacks and prices that
  // are about as large as what it breaks.
  void begin() {
    v_ = low_.max(0).min(high_);
    s_ = y_ = Array::Ones(senses_.size());
    linearise(Array::Zero(n_), equations_.times(v_.head(n_)));
    slack_residual_.setZero(), gather_prices(-1);
    find_direction(0 * s_, 1);
    v_ += dv_, lambda_ = dlambda_;
    if (s_.size() == 0) return;
    const Array distance = senses_ * v_(owners_) - bounds_;
    const double shift = std::max({-kStartShift * distance.minCoeff(),
                                   kStartShare * std::sqrt(v_.head(n_).square().mean()), 1e-6});
    s_ = distance.max(0) + shift;
    y_ = kStartPrice * shift * (kStartFar * shift / s_).min(1);
  }

  void gather_prices(double factor) {
    for (int k = 0; k < s_.size(); ++k) dual_residual_[owners_[k]] += factor * senses_[k] * y_[k];
  }

  void linearise(const Array& pull, const Array& values) {
    dual_residual_.resize(n_ + m_), freedom_.resize(n_ + m_);
    dual_residual_ << pull - v_.head(n_), -lambda_;
    gather_prices(1);
    row_residual_ = v_.tail(m_) - values - set_.softness * lambda_;
    slack_residual_ = bounds_ + s_ - senses_ * v_(owners_);
    freedom_ << Array::Ones(n_), Array::Constant(m_, kLeastCurvature);
    for (int k = 0; k < s_.size(); ++k) freedom_[owners_[k]] += y_[k] / s_[k];
    freedom_ = (low_ < high_).select(freedom_.inverse(), 0);
    equations_.set(freedom_.head(n_), freedom_.tail(m_) + set_.softness + kInteriorDamping);
  }

  // The Newton step that changes each s·y by `change`.
  void find_direction(const Array& change, double precision) {
    dv_ = dual_residual_;
    for (int k = 0; k < s_.size(); ++k)
      dv_[owners_[k]] += senses_[k] * (change[k] + y_[k] * slack_residual_[k]) / s_[k];
    dv_ *= freedom_;
    dlambda_ = equations_.solve(row_residual_ - equations_.times(dv_.head(n_)) + dv_.tail(m_),
                                findings_.budget, precision);
    dv_.head(n_) += freedom_.head(n_) * equations_.transposed_times(dlambda_);
    dv_.tail(m_) -= freedom_.tail(m_) * dlambda_;
    ds_.resize(s_.size());
    for (int k = 0; k < s_.size(); ++k) ds_[k] = senses_[k] * dv_[owners_[k]] - slack_residual_[k];
    dy_ = (change - y_ * ds_) / s_;
  }

  double advance(const Array& pull, const Array& values, double cost, double gap) {
    linearise(pull, values);
    Array change = -s_ * y_;
    if (s_.size()) {
      find_direction(change, 1);
      const double ahead = std::min({1.0, reach(s_, ds_), reach(y_, dy_)});
      const double left = ((s_ + ahead * ds_) * (y_ + ahead * dy_)).sum() / (gap * cost);
      const double aim = std::max(std::pow(std::min(left, 1.0), 3) * gap, kLeastInteriorGap);
      change += aim * cost / static_cast<double>(s_.size()) - ds_ * dy_;
    }
    find_direction(change, gap < kRefinedGap || lambda_.abs().maxCoeff() > kRefinedBeyond
                               ? kRefinedPrecision
                               : 1);
    const double primal = std::min(1.0, kToBoundary * reach(s_, ds_));
    const double dual = std::min(1.0, kToBoundary * reach(y_, dy_));
    v_ += primal * dv_, s_ += primal * ds_, y_ += dual * dy_, lambda_ += dual * dlambda_;
    return std::min(primal, dual);
  }

  Array signed_multipliers() const {
    return (lambda_ > 0).select(set_.lower, set_.upper).isInf().select(0, lambda_);
  }

  bool land() {
    Array lambda = signed_multipliers();
    for (int row = 0; row < m_; ++row) {
      const double slack = std::abs(v_[n_ + row] - set_.bound(row, lambda[row]));
      if (set_.lower[row] < set_.upper[row] && !(std::abs(lambda[row]) > slack)) lambda[row] = 0;
    }
    dual_newton(findings_, lambda, equations_.transposed_times(lambda),
                {kLandingDamping, kLandingFactors, kLandingStumbles});
    return findings_.grade == Findings::exact || findings_.ray.size() > 0;
  }

  Findings& findings_;
  const Polyhedron& set_;
  NormalEquations& equations_;
  const Eigen::Index n_, m_;
  Array low_, high_;         // of v
  std::vector<int> owners_;  // each bound says: sense·v[owner] ≥ bound
  Array senses_, bounds_;
  Array v_, lambda_, s_, y_, dv_, dlambda_, ds_, dy_;
  Array dual_residual_, row_residual_, slack_residual_, freedom_;
};

}  // namespace

bool interior_point(Findings& findings) { return InteriorPoint(findings).run(); }

}  // namespace ontonet
