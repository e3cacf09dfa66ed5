#include "solver/isotonic.hpp"

#include <stdexcept>

#include "runtime/parallel.hpp"
#include "solver/forest.hpp"

namespace ontonet {
namespace {

constexpr int kNumbersPerTask = 20'000;

void order_row(std::span<const int> links, Eigen::Map<Eigen::VectorXd> row, Forest& forest,
               const Budget& budget) {
  const double tolerance = 1e-12 * row.cwiseAbs().maxCoeff();
  forest.restart({});
  for (bool clean = false; !std::exchange(clean, true) && !budget.exhausted();) {
    // The highest child first: the others then seldom need to be let go again.
    for (std::size_t first = 0, next; first < links.size() && !budget.exhausted();) {
      Link worst{kNone, kNone, tolerance, 0, 0};
      for (next = first; next < links.size() && links[next] == links[first]; next += 2) {
        const Link link{links[next], links[next + 1], row[links[next + 1]] - row[links[next]], 0,
                        0};
        if (forest.violation(link) > forest.violation(worst)) worst = link;
      }
      if (worst.plus != kNone && forest.enforce(worst)) {
        clean = false, forest.moved.clear();
      } else {
        first = next;
      }
    }
  }
  for (int node = 0; node < row.size(); ++node) row[node] += forest.shift(node);
  // Tight links hold to rounding. From the top down, this makes them hold exactly.
  for (std::size_t end = links.size(); end > 0; end -= 2) {
    row[links[end - 1]] = std::min(row[links[end - 1]], row[links[end - 2]]);
  }
}

}  // namespace

void order_rows(std::span<const int> links, std::span<double> values, int width,
                const Context& context) {
  if (width <= 0 || links.size() % 2 != 0 ||
      std::ranges::any_of(links, [&](int node) { return node < 0 || node >= width; })) {
    throw std::invalid_argument("the links do not fit the rows");
  }
  const auto rows = static_cast<int>(values.size() / width);
  parallel_blocks(context, rows, 1 + kNumbersPerTask / width, [&](int begin, int end) {
    Budget budget(context, std::numeric_limits<std::int64_t>::max());
    Forest forest(Eigen::VectorXd::Ones(width), budget);
    for (std::size_t row = begin; std::cmp_less(row, end) && !context.expired(); ++row) {
      order_row(links, {values.data() + row * width, width}, forest, budget);
    }
  });
}

}  // namespace ontonet
