// A grid of cells that are taken or free, one bit each, so that a word tests 64 places at once.
#pragma once

#include <Eigen/Core>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace ontonet::labels {

using Cell = Eigen::Vector2i;
using Word = std::uint64_t;

class Bitmap {
 public:
  explicit Bitmap(const Cell& size) : stride_(size.x() / 64 + 1), words_(stride_ * size.y()) {}

  // The cells must be all free, or all taken.
  void flip(const Cell& lower, const Cell& size) {
    for (int x = lower.x(), end = x + size.x(); x < end; x = (x | 63) + 1) {
      const Word mask = ~Word{0} >> (64 - std::min(end - x, 64 - x % 64)) << x % 64;
      for (int y = lower.y(); y < lower.y() + size.y(); ++y) words_[y * stride_ + x / 64] ^= mask;
    }
  }

  // Adds to `band`, which starts at that word of a row, what is taken in any of some rows.
  void gather(int first_row, int rows, int first_word, std::span<Word> band) const {
    for (int y = first_row; y < first_row + rows; ++y) {
      const Word* row = &words_[y * stride_ + first_word];
      for (std::size_t k = 0; k < band.size(); ++k) band[k] |= row[k];
    }
  }

 private:
  std::size_t stride_;
  std::vector<Word> words_;
};

// The first bit from `x` on that has that value, or else the end.
inline int next_bit(std::span<const Word> band, int x, bool value) {
  const int end = 64 * static_cast<int>(band.size());
  for (; x < end; x = (x | 63) + 1) {
    if (const Word rest = (value ? band[x / 64] : ~band[x / 64]) >> x % 64)
      return x + std::countr_zero(rest);
  }
  return end;
}

}  // namespace ontonet::labels
