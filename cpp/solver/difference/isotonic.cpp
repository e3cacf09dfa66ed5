#include "solver/difference/isotonic.hpp"

#include <stdexcept>

#include "runtime/groups.hpp"
#include "runtime/parallel.hpp"
#include "solver/difference/forest.hpp"

namespace ontonet {
namespace {

using Values = Eigen::ArrayXd;

constexpr int kNumbersPerTask = 20'000, kMostSteps = 2000;
constexpr double kSettled = 1e-10;  // of a group's sum

class Orderer {
 public:
  Orderer(std::span<const int> links, const std::vector<std::vector<int>>& groups, int width,
          const Context& context)
      : links_(links),
        groups_(groups),
        budget_(context, std::numeric_limits<std::int64_t>::max()),
        forest_(Eigen::VectorXd::Ones(width), budget_) {}

  // Projected Newton steps on the prices (Bertsekas, 1982), with backtracking.
  Values nearest(const Values& given) {
    Values x = project(given), prices = Values::Zero(std::ssize(groups_));
    if (groups_.empty()) return x;
    for (int count = 0; count < kMostSteps; ++count) {
      const Values slope = 1 - sums(x);
      const double residual = prices.min(slope).abs().maxCoeff();
      if (residual < kSettled || budget_.exhausted()) return x;
      const Values free = (prices > std::min(residual, 1e-3) || slope < 0).cast<double>();
      const Values step = newton_step(x, free, free * slope, residual) - (1 - free) * slope;
      const double rounding = 1e-14 * (x.square().sum() + prices.sum());
      for (double length = 1; !budget_.exhausted(); length /= 3) {
        const Values tried = (prices + length * step).max(0), change = tried - prices;
        Values moved = project(given - charges(tried, x.size())).max(0);
        const double rise = ((moved - x) * (moved + x)).sum() / 2 + change.sum();
        if (rise > 1e-4 * (slope * change).sum() + rounding && length > 1e-15) continue;
        x = std::move(moved), prices = tried;
        break;
      }
    }
    throw std::runtime_error("the prices of the disjoint groups did not settle");
  }

 private:
  Values project(Values row) {
    const double tolerance = 1e-13 * row.abs().maxCoeff();
    forest_.restart({});
    for (bool clean = false; !std::exchange(clean, true) && !budget_.exhausted();) {
      // The highest child first: the others then seldom need to be let go again.
      for (std::size_t first = 0, next; first < links_.size() && !budget_.exhausted();) {
        Link worst{kNone, kNone, 0, 0, 0};
        double most = tolerance;
        for (next = first; next < links_.size() && links_[next] == links_[first]; next += 2) {
          const int parent = links_[next], child = links_[next + 1];
          const Link link{parent, child, row[child] - row[parent], 0, 0};
          if (const double miss = forest_.violation(link); miss > most) worst = link, most = miss;
        }
        if (worst.plus != kNone && forest_.enforce(worst)) {
          clean = false, forest_.moved.clear();
        } else {
          first = next;
        }
      }
    }
    for (int node = 0; node < row.size(); ++node) row[node] += forest_.shift(node);
    // Tight links hold to rounding. From the top down, this makes them hold exactly.
    for (std::size_t end = links_.size(); end > 0; end -= 2) {
      row[links_[end - 1]] = std::min(row[links_[end - 1]], row[links_[end - 2]]);
    }
    return row;
  }

  Values sums(const Values& x) const {  // G·x
    return Values::NullaryExpr(std::ssize(groups_), [&](Eigen::Index group) {
      double sum = 0;
      for (int member : groups_[group]) sum += x[member];
      return sum;
    });
  }

  Values charges(const Values& prices, Eigen::Index width) const {  // Gᵀ·μ
    Values total = Values::Zero(width);
    for (int group = 0; group < prices.size(); ++group) {
      for (int member : groups_[group]) total[member] += prices[group];
    }
    return total;
  }

  // By conjugate gradients. The Hessian is G·P·Gᵀ, where P averages over each tree that is above 0.
  Values newton_step(const Values& x, const Values& free, const Values& slope, double residual) {
    Components trees(static_cast<int>(x.size()));
    for (int edge = 0; edge < forest_.edges(); ++edge) {
      if (forest_.is_active(edge)) trees.join(forest_.link(edge).plus, forest_.link(edge).minus);
    }
    auto curvature = [&](const Values& direction) -> Values {
      Values means = Values::Zero(x.size()), pushes = charges(direction, x.size());
      for (int k = 0; k < x.size(); ++k) {
        if (x[k] > 0) means[trees.root(k)] += pushes[k] / trees.size(k);
      }
      for (int k = 0; k < x.size(); ++k) pushes[k] = x[k] > 0 ? means[trees.root(k)] : 0;
      return free * sums(pushes) + 0.1 * std::min(residual, 1.0) * direction;
    };
    Values step = 0 * slope, left = -slope, direction = left;
    double norm = left.square().sum();
    const double enough = 1e-4 * norm;
    for (int count = 0; count < 10 + slope.size() && norm > enough; ++count) {
      const Values bent = curvature(direction);
      const double length = norm / (direction * bent).sum();
      step += length * direction, left -= length * bent;
      const double before = std::exchange(norm, left.square().sum());
      direction = left + norm / before * direction;
      budget_.spend(x.size());
    }
    return step;
  }

  std::span<const int> links_;
  const std::vector<std::vector<int>>& groups_;
  Budget budget_;
  Forest forest_;
};

}  // namespace

void order_rows(std::span<const int> links, const std::vector<std::vector<int>>& groups,
                std::span<double> values, int width, const Context& context) {
  auto fit = [&](std::span<const int> nodes) {
    return std::ranges::all_of(nodes, [&](int node) { return node >= 0 && node < width; });
  };
  if (width <= 0 || links.size() % 2 != 0 || !fit(links) || !std::ranges::all_of(groups, fit)) {
    throw std::invalid_argument("the links and groups do not fit the rows");
  }
  const auto rows = static_cast<int>(values.size() / width);
  parallel_blocks(context, rows, 1 + kNumbersPerTask / width, [&](int begin, int end) {
    Orderer orderer(links, groups, width, context);
    for (std::ptrdiff_t index = begin; index < end && !context.expired(); ++index) {
      auto row = Values::Map(values.data() + index * width, width);
      row = orderer.nearest(row);
    }
  });
}

}  // namespace ontonet
