// A scale for things that have no size. It guides the local methods, and no tolerance rests on it.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace ontonet {

// The side of a point's share of the space that the middle half of the points fill, judging by a
// sample of the table's rows, and of its columns from `first` up to `end`.
inline double typical_spacing(std::span<const double> table, int width, int first, int end) {
  const std::size_t count = table.size() / width;
  std::vector<double> column, spreads[2];
  double largest = 0;
  for (int k = first; k < std::min(end, first + 64) && count > 0; ++k) {
    column.clear();
    for (std::size_t row = 0; row < count; row += 1 + count / 256)
      column.push_back(table[row * width + k]);
    std::ranges::sort(column);
    const std::size_t quarter = column.size() / 4;
    const double size = std::max(-column.front(), column.back());
    const double found[] = {2 * (column.end()[-1 - quarter] - column[quarter]),
                            column.back() - column.front()};
    for (int wide : {0, 1}) {
      if (found[wide] > 1e-13 * size) spreads[wide].push_back(found[wide]);  // more than rounding
    }
    largest = std::max(largest, size);
  }
  for (auto& spread : spreads) {
    if (spread.empty()) continue;
    std::ranges::sort(spread);
    return spread[spread.size() / 2] /
           std::pow(count, 1.0 / static_cast<double>(std::min<std::size_t>(spread.size(), 3)));
  }
  return largest > 0 ? largest : 1;
}

}  // namespace ontonet
