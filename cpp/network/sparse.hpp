// Sparse features, and the tables of weights that read them.
#pragma once

#include <span>

#include "network/kernel.hpp"

namespace ontonet {

inline bool all_below(std::span<const int> values, std::ptrdiff_t end) {
  return std::ranges::all_of(values, [&](int value) { return value >= 0 && value < end; });
}

struct SparseRow {
  std::span<const int> columns;
  const float* values = nullptr;
};

// Compressed rows, in memory that something else owns.
struct SparseRows {
  int size() const { return static_cast<int>(starts.size()) - 1; }
  SparseRow operator[](int row) const {
    return {columns.subspan(starts[row], starts[row + 1] - starts[row]),
            values.data() + starts[row]};
  }
  bool fit(int width) const {
    return !starts.empty() && values.size() == columns.size() && std::ranges::is_sorted(starts) &&
           all_below(starts, std::ssize(columns) + 1) && all_below(columns, width);
  }

  std::span<const int> starts, columns;
  std::span<const float> values;
};

// A row of weights for each sparse feature. It is too large to copy, so something else owns it.
struct Table {
  auto row(int feature) const {
    return Eigen::ArrayXf::Map(data + std::ptrdiff_t{feature} * columns, columns);
  }

  // to = x · table, in whole lines. Like the dense product, it does not depend on `columns`.
  void multiply(SparseRow x, float* to) const {
    std::fill_n(to, padded(columns), 0.0f);
    const int whole = columns / kLanes * kLanes;
    for (std::size_t k = 0; k < x.columns.size(); ++k) {
      const float* weights = row(x.columns[k]).data();
      float rest[kLanes] = {};
      std::copy(weights + whole, weights + columns, rest);
      for (int j = 0; j < columns; j += kLanes) {
        const Packet packet = load(j < whole ? weights + j : rest);
        store(to + j, simd::pmadd(splat(x.values[k]), packet, load(to + j)));
      }
    }
  }

  float* data;
  int rows, columns;
};

}  // namespace ontonet
