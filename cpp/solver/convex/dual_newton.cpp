// The dual is concave and piecewise quadratic, with the gradient bound − A·clip(Aᵀλ) − softness·λ.
// A proximal term ½·δ·‖λ − centre‖² makes its Newton system definite. Its centre follows λ, and if
// the set is empty it runs off along a ray.
#include "solver/convex/polyhedron.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using namespace options::sparse;

class DualNewton {
 public:
  DualNewton(Findings& findings, Array multipliers, Array pull, double damping)
      : findings_(findings),
        set_(findings.set),
        equations_(findings.equations),
        lambda_(std::move(multipliers)),
        centre_(lambda_),
        pull_(std::move(pull)),
        damping_(damping),
        sides_(lambda_.size()),
        wanted_(lambda_.size()) {}

  bool run(int factors, int stumbles) {
    double last_residual = std::numeric_limits<double>::infinity();
    for (int inner = 0, polishes = 0, steps = 2 * factors + 8; !findings_.budget.exhausted();
         ++inner) {
      const Array z = set_.clip(pull_), values = equations_.times(z);
      const Findings::Grade grade = findings_.consider(z, values, lambda_, pull_);
      if (grade == Findings::exact || (grade == Findings::near && ++polishes > kPolishes))
        return true;

      Array gradient = find_gradient(values);
      const double residual = damping_ * (lambda_ - centre_).matrix().norm();
      if (inner > 0 && (gradient.matrix().norm() <= residual / 2 || inner >= kMostInnerSteps)) {
        if (residual > last_residual / 2) {
          if (findings_.consider_ray(lambda_ - centre_)) return true;
          d_.resize(0);
        }
        if (residual > last_residual / 100) damping_ = std::max(damping_ / 20, kLeastDamping);
        last_residual = residual, centre_ = lambda_, inner = 0;
        gradient = find_gradient(values);
      }
      if ((update_system() && factors-- == 0) || steps-- == 0) break;
      const double length = advance(equations_.solve(gradient, findings_.budget), gradient);
      if (length == 0 || (length < kShortStep && stumbles-- == 0)) break;
    }
    return findings_.grade >= Findings::near;
  }

 private:
  Array find_gradient(const Array& values) {
    for (int row = 0; row < lambda_.size(); ++row) {
      const double give =
          set_.softness[row] * lambda_[row] + damping_ * (lambda_[row] - centre_[row]);
      const double value = values[row] + give;
      sides_[row] = lambda_[row] != 0 ? std::copysign(1, lambda_[row])
                                      : (value < set_.lower[row]) - (value > set_.upper[row]);
      if (set_.lower[row] == set_.upper[row]) sides_[row] = kBothSides;
      wanted_[row] = sides_[row] == 0 ? values[row] : set_.bound(row, sides_[row]) - give;
    }
    return wanted_ - values;
  }

  // False if the last factor still serves.
  bool update_system() {
    Array t = (pull_ >= set_.least && pull_ <= set_.most && set_.least < set_.most).cast<double>();
    Array d =
        (sides_ == 0).select(std::numeric_limits<double>::infinity(), set_.softness + damping_);
    if (d_.size() && (t == t_).all() && (d == d_).all()) return false;
    equations_.set(t_ = std::move(t), d_ = std::move(d));
    return true;
  }

  // Moves to about the highest point along the step, on which a multiplier stops when it reaches 0.
  // Returns how far that is.
  double advance(Array step, const Array& gradient) {
    std::vector<int> stopping;
    for (int row = 0; row < step.size(); ++row) {
      if (sides_[row] == kBothSides || (lambda_[row] + step[row]) * sides_[row] >= 0) continue;
      lambda_[row] == 0 ? void(step[row] = 0) : stopping.push_back(row);
    }
    const double first_slope = (gradient * step).sum();
    if (!(first_slope > 0) || !std::isfinite(first_slope)) return 0;

    const Array full = equations_.transposed_times(step), z = set_.clip(pull_);
    const double stiffness = ((set_.softness + damping_) * step.square()).sum();
    Array pull, rate;
    auto slope_at = [&](double length) {
      pull = pull_ + length * full, rate = full;
      double slope = first_slope - length * stiffness;
      for (int row : stopping) {
        const double beyond = lambda_[row] + length * step[row];
        if (beyond * sides_[row] > 0) continue;
        slope -= step[row] * (gradient[row] - length * (set_.softness[row] + damping_) * step[row]);
        for (SparseRows::InnerIterator entry(set_.rows, row); entry; ++entry)
          pull[entry.col()] -= beyond * entry.value(),
              rate[entry.col()] -= step[row] * entry.value();
      }
      return slope - (rate * (set_.clip(pull) - z)).sum();
    };
    double length = 1, low = 0, high = 1, low_slope = first_slope, high_slope = slope_at(1);
    for (int tries = 0; high_slope < -0.05 * first_slope && tries < 40; ++tries) {
      length = low + (high - low) * std::clamp(low_slope / (low_slope - high_slope), 0.1, 0.9);
      const double slope = slope_at(length);
      if (std::abs(slope) <= 0.3 * first_slope) break;
      slope > 0 ? (low = length, low_slope = slope) : (high = length, high_slope = slope);
    }
    // The pull is only ever corrected, so that it keeps its last bits when multipliers are large.
    lambda_ += length * step, pull_ = std::move(pull);
    for (int row : stopping) lambda_[row] *= lambda_[row] * sides_[row] > 0;
    return length;
  }

  static constexpr double kBothSides = 2;
  Findings& findings_;
  const Polyhedron& set_;
  NormalEquations& equations_;
  Array lambda_, centre_, pull_;
  double damping_;
  Array sides_;   // 1 or −1 for the bound that a row pushes against, or 0
  Array wanted_;  // of A·z
  Array t_, d_;   // of the last factor
};

}  // namespace

bool dual_newton(Findings& findings, Array multipliers, Array pull, const NewtonPlan& plan) {
  return DualNewton(findings, std::move(multipliers), std::move(pull), plan.damping)
      .run(plan.factors, plan.stumbles);
}

}  // namespace ontonet
