// Space is cut into columns along its longest axis, and each column is swept in order. A box joins
// every column that it meets, so one huge box costs no more than the number of columns.
#include "geometry/neighbours.hpp"

#include <algorithm>
#include <array>

#include "runtime/groups.hpp"
#include "runtime/parallel.hpp"

namespace ontonet {
namespace {

constexpr int kFewBoxes = 48;       // up to here, one column is fastest
constexpr double kColumnWidth = 3;  // in typical boxes

// Boxes spread evenly through the list, to estimate where the crowd is.
std::vector<const Bounds*> sample(const std::vector<Bounds>& boxes) {
  const auto step = 1 + static_cast<std::size_t>(std::sqrt(static_cast<double>(boxes.size())) / 4);
  std::vector<const Bounds*> picked;
  for (std::size_t i = 0; i < boxes.size(); i += step) picked.push_back(&boxes[i]);
  return picked;
}

// Cuts one axis where the boxes are, so that outliers and empty stretches cost nothing.
class Cuts {
 public:
  Cuts(const std::vector<const Bounds*>& boxes, int axis, int most) {
    std::vector<double> starts, widths;
    for (const Bounds* box : boxes) {
      starts.push_back(box->lower[axis]);
      widths.push_back(box->upper[axis] - box->lower[axis]);
    }
    std::ranges::sort(starts);
    const auto wide = widths.begin() + widths.size() * 3 / 4;
    std::ranges::nth_element(widths, wide);
    std::size_t last = 0;
    for (std::size_t i = 1; i < starts.size(); ++i) {
      if ((i - last) * most < starts.size() || starts[i] - starts[last] <= kColumnWidth * *wide) {
        continue;
      }
      cuts_.push_back(starts[last = i]);
    }
  }

  int cells() const { return static_cast<int>(cuts_.size()); }

  // A binary search without branches, as the answers are unpredictable.
  int cell(double value) const {
    int low = 0;
    for (int length = cells(); length > 1; length -= length / 2) {
      low += cuts_[low + length / 2] <= value ? length / 2 : 0;
    }
    return low;
  }
  double start(int cell) const { return cuts_[cell]; }

 private:
  std::vector<double> cuts_{-kInfinity};
};

struct Swept {
  double lower[3], upper[3];  // the sweep's axis first
  int box;
};

struct Sweep {
  const std::function<bool(int, int)>& wanted;
  int pairs_per_box;
  std::atomic<bool> complete = true;

  // A pair belongs to the column that holds the lower corner of its intersection.
  void run(const std::vector<Swept>& column, double start_u, double start_v,
           std::vector<std::pair<int, int>>& pairs) {
    const std::size_t quota = pairs.size() + column.size() * pairs_per_box;
    for (std::size_t i = 0; i < column.size(); ++i) {
      const Swept& a = column[i];
      const double floor_u = a.lower[1] >= start_u ? -kInfinity : start_u;
      const double floor_v = a.lower[2] >= start_v ? -kInfinity : start_v;
      const std::size_t most = std::max(quota, pairs.size() + pairs_per_box / 4);
      for (std::size_t j = i + 1; j < column.size() && column[j].lower[0] <= a.upper[0]; ++j) {
        const Swept& b = column[j];
        if (!((a.lower[1] <= b.upper[1]) & (b.lower[1] <= a.upper[1]) & (b.lower[1] >= floor_u) &
              (a.lower[2] <= b.upper[2]) & (b.lower[2] <= a.upper[2]) & (b.lower[2] >= floor_v))) {
          continue;
        }
        const auto [first, second] = std::minmax(a.box, b.box);
        if (!wanted(first, second)) continue;
        if (pairs.size() >= most) {
          complete = false;
          break;
        }
        pairs.emplace_back(first, second);
      }
    }
  }
};

}  // namespace

Neighbours find_neighbours(const std::vector<Bounds>& boxes,
                           const std::function<bool(int, int)>& wanted, const Context& context,
                           int pairs_per_box) {
  const int count = static_cast<int>(boxes.size());
  Neighbours found;
  if (count <= kFewBoxes) {
    for (int a = 0; a < count; ++a) {
      for (int b = a + 1; b < count; ++b) {
        if (boxes[a].meets(boxes[b]) && wanted(a, b)) found.pairs.emplace_back(a, b);
      }
    }
    return found;
  }

  // One NaN would spoil the sorting, and so hide pairs of other boxes.
  if (std::ranges::any_of(boxes, [](const Bounds& box) { return box.lower.hasNaN(); }))
    return {.pairs = {}, .complete = false};

  const auto picked = sample(boxes);
  const int most = static_cast<int>(std::sqrt(count)) + 1;
  const std::array cuts{Cuts(picked, 0, most), Cuts(picked, 1, most), Cuts(picked, 2, most)};
  int along = 0;
  for (int axis : {1, 2}) along = cuts[axis].cells() > cuts[along].cells() ? axis : along;
  const int u = (along + 1) % 3, v = (along + 2) % 3, width = cuts[v].cells();

  std::vector<std::array<int, 4>> cells(count);
  parallel_blocks(context, count, 8192, [&](int begin, int end) {
    for (int i = begin; i < end; ++i) {
      cells[i] = {cuts[u].cell(boxes[i].lower[u]), cuts[u].cell(boxes[i].upper[u]),
                  cuts[v].cell(boxes[i].lower[v]), cuts[v].cell(boxes[i].upper[v])};
    }
  });
  const Groups<> rows(cuts[u].cells(), [&](auto&& add) {
    for (int i = 0; i < count; ++i) {
      for (int row = cells[i][0]; row <= cells[i][1]; ++row) add(row, i);
    }
  });

  Sweep sweep{wanted, pairs_per_box};
  const int rows_per_task = 1 + 4096 * rows.size() / count;
  found.pairs = parallel_collect<std::pair<int, int>>(
      context, rows.size(), rows_per_task, [&](int begin, int end, auto& pairs) {
        std::vector<std::pair<double, int>> order;
        std::vector<Swept> column;
        for (int row = begin; row < end; ++row) {
          context.control.interrupted();
          order.clear();
          for (int i : rows[row]) order.emplace_back(boxes[i].lower[along], i);
          std::ranges::sort(order);
          const Groups<> columns(width, [&](auto&& add) {
            for (auto [start, i] : order) {
              for (int cell = cells[i][2]; cell <= cells[i][3]; ++cell) add(cell, i);
            }
          });
          for (int cell = 0; cell < width; ++cell) {
            column.clear();
            for (int i : columns[cell]) {
              const auto& [lower, upper] = boxes[i];
              column.push_back(
                  {{lower[along], lower[u], lower[v]}, {upper[along], upper[u], upper[v]}, i});
            }
            sweep.run(column, cuts[u].start(row), cuts[v].start(cell), pairs);
          }
        }
      });
  found.complete = sweep.complete;
  return found;
}

}  // namespace ontonet
