// The rows of a stage: real ones, and samples from the memory's cells,
//
//   x = mean + Σ_r z_r · factor_r + residual ∘ ε,   with z and ε standard normal.
#pragma once

#include <span>
#include <stdexcept>

#include "network/kernel.hpp"
#include "runtime/random.hpp"

namespace ontonet {

class Sampler {
 public:
  // Cell c is the rows `starts[c]` up to `starts[c + 1]` of `cells`: its mean, its residual and its
  // factors. Windows into `normals` stand for fresh draws, which would cost more than a step.
  Sampler(int features, std::span<const float> rows, std::span<const float> cells,
          std::span<const int> starts, std::span<const float> normals, std::uint64_t seed)
      : features_(features),
        rows_(rows),
        cells_(cells),
        starts_(starts),
        normals_(normals),
        random_(seed) {
    bool fit = features > 0 && rows.size() % features == 0 && !starts.empty() && starts[0] == 0 &&
               std::ssize(cells) == std::ptrdiff_t{features} * starts.back();
    for (std::size_t cell = 1; fit && cell < starts.size(); ++cell) {
      const auto size = std::ptrdiff_t{starts[cell]} - starts[cell - 1];
      fit = size >= 2 && std::ssize(normals) > std::max<std::ptrdiff_t>(size, features);
    }
    if (!fit) throw std::invalid_argument("the rows and cells do not fit the network");
  }

  int features() const { return features_; }
  int real() const { return static_cast<int>(rows_.size() / features_); }
  int sources() const { return real() + static_cast<int>(starts_.size()) - 1; }

  // Sources are the real rows, and then the cells.
  void draw(int source, float* to) {
    if (source < real()) {
      std::memcpy(to, row(rows_, source).data(), features_ * sizeof(float));
      return;
    }
    const int first = starts_[source - real()], rank = starts_[source - real() + 1] - first - 2;
    Eigen::Map<Eigen::ArrayXf> x(to, features_);
    x = row(cells_, first) + row(cells_, first + 1) * window(features_);
    const auto z = window(rank);
    auto factor = [&](int r) { return z[r] * row(cells_, first + 2 + r); };
    int r = 0;
    for (; r + 4 <= rank; r += 4) x += factor(r) + factor(r + 1) + factor(r + 2) + factor(r + 3);
    for (; r < rank; ++r) x += factor(r);
  }

 private:
  using View = Eigen::Map<const Eigen::ArrayXf>;
  View row(std::span<const float> matrix, std::ptrdiff_t index) const {
    return {matrix.data() + index * features_, features_};
  }
  View window(int size) { return {normals_.data() + random_.below(normals_.size() - size), size}; }

  int features_;
  std::span<const float> rows_, cells_;
  std::span<const int> starts_;
  std::span<const float> normals_;
  Random random_;
};

}  // namespace ontonet
