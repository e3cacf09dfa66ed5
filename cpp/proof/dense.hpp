// The checks of legality.hpp and duality.hpp, for a block of inputs under the same dense rows. With
// the pull p = Σ λᵢaᵢ, the cost exceeds the dual bound by
//   ‖y − x − W·p‖²_{1/W} + 2·Σ λᵢ·(aᵢ·y − boundᵢ) + Σ (violationᵢ² / sᵢ + sᵢλᵢ²), the last if soft.
#pragma once

#include "dense/products.hpp"
#include "runtime/rounding.hpp"

namespace ontonet::dense {

// A row may miss by its share of Σ|coefficient·move|. That is at least its `reach` times the least
// move, which is enough for most, so few sums are taken.
inline bool holds(const Rules& rules, const ConstLine& x, const ConstLine& y, Line misses) {
  misses -= line(rules.tolerance, 0);
  const double least = (y - x).abs().head(rules.rows.width).minCoeff();
  if ((misses - least * line(rules.reach, 0)).maxCoeff() <= 0) return true;
  for (int row = 0; row < rules.rows.rows; ++row) {
    if (misses[row] <= 0) continue;
    const auto sizes = kRounding * y.abs() + rules.share[0][row] * (y - x).abs();
    if (!(misses[row] + rules.tolerance[0][row] <= (line(rules.rows, row).abs() * sizes).sum()))
      return false;
  }
  return true;
}

inline Claim check_input(const Rules& rules, const Block& block, int input, Line misses) {
  constexpr double kFar = 1e300;  // stands for an open side, so that no multiplier gives 0
  const ConstLine x = line(block.x, input), y = line(block.y, input);
  const ConstLine mobility = line(rules.mobility, 0), weights = line(rules.mobility, 1);
  const ConstLine multipliers = line(block.multipliers, input);
  const auto below = line(block.lower, input) - line(block.values, input);
  const auto above = line(block.values, input) - line(block.upper, input);
  misses = below.max(above).max(0);
  double cost = (weights * (y - x).square()).sum();
  double gap =
      (weights * (y - x - mobility * line(block.pull, input)).square()).sum() +
      2 * (multipliers.min(0) * above.max(-kFar) - multipliers.max(0) * below.max(-kFar)).sum();
  if (rules.soft) {
    const double penalty = (line(rules.softness, 1) * misses.square()).sum();
    cost += penalty, gap += penalty + (line(rules.softness, 0) * multipliers.square()).sum();
  }
  const double rounding = kRounding * (weights * (y - x).abs() * y.abs()).sum();
  const bool legal = cost < 1e200 && holds(rules, x, y, misses);
  return {status_of(legal, cost, rounding, std::max(0.0, cost - gap)), cost};
}

// The block's pull must be `find_pull`'s, for these multipliers.
inline void check_block(const Rules& rules, Block& block, Claim* claims) {
  multiply(block.y, block.count, rules.columns, block.values);
  for (int input = 0; input < block.count; ++input)
    claims[input] = check_input(rules, block, input, line(block.changes, 0));
}

}  // namespace ontonet::dense
