#include "solver/convex/polyhedron.hpp"

#include "solver/options.hpp"

namespace ontonet {

using namespace options::sparse;

Findings::Grade Findings::consider(const Array& point, const Array& values, const Array& lambda,
                                   const Array& pull) {
  const Array best = set.clip(pull);
  double cost = point.square().sum() / 2;
  double gap = ((point - best) * (point + best - 2 * pull)).sum() / 2, noise = 0;
  bool precise = true;
  for (int row = 0; row < values.size(); ++row) {
    const double miss = std::max({set.lower[row] - values[row], values[row] - set.upper[row], 0.0});
    if (lambda[row] != 0) gap += lambda[row] * (values[row] - set.bound(row, lambda[row]));
    if (const double softness = set.softness[row]; softness > 0) {
      cost += miss * miss / softness / 2;
      gap += (miss * miss / softness + softness * lambda[row] * lambda[row]) / 2;
    } else if (miss != 0) {
      double size = 0, rounding = 0;
      for (SparseRows::InnerIterator entry(set.rows, row); entry; ++entry) {
        size += std::abs(entry.value() * point[entry.col()]);
        rounding += std::abs(entry.value()) * set.rounding[entry.col()];
      }
      if (!(miss <= std::max(set.tolerance[row], rounding + set.share[row] * size))) return none;
      precise &= miss <= rounding + kExactShare * size;
      noise += std::abs(lambda[row]) * std::min(miss, rounding);
    }
  }
  if (std::isnan(gap)) return none;
  Grade found = gap <= kNearGap * cost ? near : legal;
  if (precise && std::abs(gap) <= kExactGap * cost + noise) found = exact;
  if (found > grade || (found == grade && std::abs(gap) < gap_))
    grade = found, gap_ = std::abs(gap), z = point, multipliers = lambda;
  return found;
}

// By how much the rows, so combined, ask for more than the bounds of z allow. `stray` is the length
// of the part of the pull that no bound takes.
double Findings::margin(const Array& direction, const Array& pull, double& stray) const {
  double sum = 0;
  stray = 0;
  for (int row = 0; row < direction.size(); ++row) {
    if (direction[row] == 0) continue;
    sum += direction[row] * set.bound(row, direction[row]);
    sum -= std::abs(direction[row]) * set.tolerance[row] * 0.6;
  }
  for (int column = 0; column < pull.size(); ++column) {
    const double end = pull[column] > 0 ? set.most[column] : set.least[column];
    std::isinf(end) ? stray += pull[column] * pull[column] : sum -= pull[column] * end;
    sum -= std::abs(pull[column]) * set.rounding[column];
  }
  stray = std::sqrt(stray);
  return sum;
}

// A ray v needs Aᵀv = 0 to the last bits on the columns that no bound stops. Inverse iteration gets
// there, changing each entry of v in proportion to itself; those that should be 0 collapse.
bool Findings::consider_ray(Array v) {
  for (int row = 0; row < v.size(); ++row) {
    if (set.softness[row] > 0 || std::isinf(set.bound(row, v[row]))) v[row] = 0;
  }
  const double largest = v.size() ? v.abs().maxCoeff() : 0;
  if (!(largest > 0) || !v.allFinite()) return false;
  v = (v.abs() > kNegligibleInRay * largest).select(v / largest, 0);
  reach_ = std::max(kRayReach, reach_ * kRayDecay);
  Array held = Array::Zero(set.rows.cols());
  for (int round = 0; round < kCleaningRounds; ++round) {
    const Array pull = equations.transposed_times(v);
    double stray = 0;
    const double excess = margin(v, pull, stray);
    if (!(excess > (round == 0 ? reach_ * stray : 0))) return false;
    const Array size = set.rows.cwiseAbs().transpose() * v.abs().matrix();
    const auto unstopped = (pull > 0).select(set.most, set.least).isInf();
    const Array loose = (unstopped && pull.abs() > kCleanRay * size).cast<double>();
    if ((loose == 0).all()) return ray = v, true;
    if (round == 0) reach_ = kRayRetry * excess / stray;

    held = held.max(loose).max(
        (pull.abs() < kHeldShare * size && (set.most - set.least).isInf()).cast<double>());
    const Array t = (held > 0 && size > 0).select(size.square().inverse(), 0);
    equations.set(t, kCleaningDamping / v.square());
    const Array before = v;
    for (int step = 0; step < 3; ++step)
      v -= equations.solve(equations.times(t * equations.transposed_times(v)), budget);
    v = (v * before > kCollapsed * before.square()).select(v, 0);
  }
  return false;
}

}  // namespace ontonet
