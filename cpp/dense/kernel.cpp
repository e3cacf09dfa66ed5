#include "dense/gram_active_set.hpp"
#include "proof/dense.hpp"

namespace ontonet::dense {
namespace {

template <bool OnFace>
void propose(const Rules& rules, Block& block) {
  const int count = block.count, first = rules.first_inequality;
  multiply(block.x, count, rules.columns, block.values);
  Table& changes = block.changes;
  for (int input = 0; input < count; ++input) {
    Line residual = line(block.values[input], first);
    residual = line(block.lower[input], first) - residual;
  }
  multiply(block.values, count, rules.eliminate, changes);

  GramActiveSet set(rules.gram);
  for (int input = 0; input < count; ++input) {
    double *values = block.values[input] + first, *multipliers = block.multipliers[input];
    const double *lower = block.lower[input] + first, *upper = block.upper[input] + first;
    line(values, rules.gram.stride) += line(changes[input] + first, rules.gram.stride);
    line(multipliers, first) = line(changes[input], first);
    if constexpr (OnFace) {
      set.solve_on_face(values, lower, multipliers + first);
    } else {
      std::fill_n(multipliers + first, rules.gram.stride, 0.0);
      set.solve(values, lower, upper, multipliers + first);
    }
    add_rows(multipliers + first, set.rows(), rules.reaction, 0, multipliers);
  }
  find_pull(rules, block);
  for (int input = 0; input < count; ++input)
    line(block.y, input) = line(block.x, input) + line(rules.mobility, 0) * line(block.pull, input);
}

}  // namespace

const Kernel& kernel() {
  static constexpr Kernel functions{propose<false>, propose<true>, check_block};
  return functions;
}

}  // namespace ontonet::dense
