// The checks of legality.hpp and duality.hpp, for a block of inputs under the same dense rows. With
// the pull p = Σ λᵢaᵢ, the cost exceeds the dual bound by
//   ‖y − x − W·p‖²_{1/W} + 2·Σ λᵢ·(aᵢ·y − boundᵢ) + Σ (violationᵢ² / sᵢ + sᵢλᵢ²), the last if soft.
#pragma once

#include "dense/products.hpp"
#include "runtime/rounding.hpp"

namespace ontonet::dense {

inline Claim check_input(const Rules& rules, const Block& block, int input) {
  const ConstLine x = line(block.x, input), y = line(block.y, input),
                  mobility = line(rules.mobility, 0);
  const ConstLine values = line(block.values, input), multipliers = line(block.multipliers, input);
  const ConstLine lower = line(block.lower, input), upper = line(block.upper, input);
  const ConstLine weights = line(rules.mobility, 1);
  double cost = (weights * (y - x).square()).sum();
  double gap = (weights * (y - x - mobility * line(block.pull, input)).square()).sum();
  bool legal = true;
  for (int row = 0; row < rules.rows.rows; ++row) {
    const double miss = std::max(lower[row] - values[row], values[row] - upper[row]);
    const double lambda = multipliers[row], softness = rules.softness[0][row];
    if (miss <= 0 && lambda == 0) continue;
    if (lambda != 0) gap += 2 * lambda * (values[row] - (lambda > 0 ? lower[row] : upper[row]));
    if (softness > 0) {
      const double penalty = miss > 0 ? miss * miss / softness : 0;
      cost += penalty, gap += penalty + softness * lambda * lambda;
    } else if (!(miss <= std::max(rules.tolerance[0][row], kRounding * std::abs(values[row])))) {
      const auto sizes = kRounding * y.abs() + rules.share[0][row] * (y - x).abs();
      // Its first few terms mostly allow enough.
      const int few = std::min<int>(8, static_cast<int>(y.size()));
      legal = legal && (miss <= (line(rules.rows, row).abs() * sizes).head(few).sum() ||
                        miss <= (line(rules.rows, row).abs() * sizes).sum());
    }
  }
  const double rounding = kRounding * (weights * (y - x).abs() * y.abs()).sum();
  return {status_of(legal && cost < 1e200, cost, rounding, std::max(0.0, cost - gap)), cost};
}

inline void check_block(const Rules& rules, Block& block, Claim* claims) {
  multiply(block.y, block.count, rules.columns, block.values);
  find_pull(rules, block);
  for (int input = 0; input < block.count; ++input)
    claims[input] = check_input(rules, block, input);
}

}  // namespace ontonet::dense
