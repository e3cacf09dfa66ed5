// The rows of a stage: real ones, and samples from the memory's cells,
//
//   x = mean + departure(its cell) + doubt · departure(a cell picked at random),
//   departure = step ∘ Σ_r z_r · loading_r + residual ∘ ε,   with z and ε standard normal.
#pragma once

#include <cstdint>
#include <stdexcept>

#include "network/sparse.hpp"
#include "runtime/random.hpp"

namespace ontonet {

// Sources are the real rows, dense or sparse, and then the cells. The arrays must outlive it.
struct Sampler {
  int cells() const { return static_cast<int>(doubts.size()); }
  int real() const { return features ? static_cast<int>(rows.size() / features) : sparse.size(); }
  int sources() const { return real() + cells(); }

  void require_fit(int sparse_features) const {
    const auto count = static_cast<std::size_t>(features);
    bool fit = (features ? rows.size() % count == 0 : sparse.fit(sparse_features) && !cells()) &&
               starts.size() == doubts.size() + 1 && starts[0] == 0 &&
               std::ranges::is_sorted(starts) && loadings.size() == count * starts.back() &&
               all_below(donors, cells()) && (!cells() || !donors.empty()) &&
               (normals.size() > count || (!cells() && jitter == 0));
    for (auto table : {means, steps, residuals}) fit = fit && table.size() == count * cells();
    for (int cell = 0; fit && cell < cells(); ++cell) {
      fit = starts[cell + 1] - starts[cell] < std::ssize(normals);
    }
    if (!fit) throw std::invalid_argument("the rows and cells do not fit the network");
  }

  // Each sample has its own stream, so that threads may draw in any order.
  Random stream(std::size_t sample) const {
    return Random(static_cast<std::uint64_t>(Random(seed + sample).uniform() * 0x1p63));
  }

  // Windows into a table stand for fresh draws, which would cost more than a step.
  static const float* window(std::span<const float> table, int size, Random& random) {
    return table.data() + random.below(table.size() - size);
  }

  void draw(int source, Random& random, float* to) const {
    auto x = Eigen::ArrayXf::Map(to, features);
    if (source < real()) {
      x = Eigen::ArrayXf::Map(row(rows, source), features);
      if (jitter > 0)
        x += jitter * Eigen::ArrayXf::Map(window(normals, features, random), features);
      return;
    }
    const int cell = source - real();
    x = Eigen::ArrayXf::Map(row(means, cell), features);
    depart(cell, 1, random, to);
    if (doubts[cell] > 0) depart(donors[random.below(donors.size())], doubts[cell], random, to);
  }

  int features;  // 0 if they are sparse
  std::span<const float> rows;
  SparseRows sparse;
  float jitter;                                    // the noise on real rows
  std::span<const float> means, steps, residuals;  // cells × features
  std::span<const std::int8_t> loadings;           // cell c has the rows
  std::span<const int> starts;                     // from starts[c] up to starts[c + 1]
  std::span<const float> doubts;                   // by cell
  std::span<const int> donors;                     // the cells to pick from
  std::span<const float> normals;
  std::uint64_t seed;

 private:
  template <class Number>
  const Number* row(std::span<const Number> matrix, std::ptrdiff_t index) const {
    return matrix.data() + index * features;
  }

  void depart(int cell, float size, Random& random, float* to) const {
    const int rank = starts[cell + 1] - starts[cell];
    const float *z = window(normals, rank, random), *noise = window(normals, features, random);
    const float *step = row(steps, cell), *residual = row(residuals, cell);
    const std::int8_t* first = row(loadings, starts[cell]);
    constexpr int kRun = 64;  // features whose sums stay in registers
    auto run = [&](int j, auto count) {
      float sums[kRun] = {};
      for (int r = 0; r < rank; ++r) {
        const std::int8_t* loading = first + std::ptrdiff_t{r} * features + j;
        for (int k = 0; k < count; ++k) sums[k] += z[r] * loading[k];
      }
      for (int k = 0; k < count; ++k, ++j) {
        to[j] += size * (step[j] * sums[k] + residual[j] * noise[j]);
      }
    };
    int j = 0;
    for (; j + kRun <= features; j += kRun) run(j, std::integral_constant<int, kRun>());
    run(j, features - j);
  }
};

}  // namespace ontonet
