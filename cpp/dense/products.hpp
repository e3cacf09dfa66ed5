// Products of tables. Each row of a result is summed in the same order wherever it stands, so an
// answer does not depend on the rest of its batch.
#pragma once

#include <Eigen/Core>
#include <span>

#include "dense/kernel.hpp"

namespace ontonet::dense {

using Packet = Eigen::internal::packet_traits<double>::type;
inline constexpr int kLanes = Eigen::internal::unpacket_traits<Packet>::size;
inline constexpr int kTileRows = 4, kTilePackets = kLanes == 8 ? 4 : 3;  // as the registers allow

using Line = Eigen::Map<Eigen::ArrayXd, Eigen::Aligned64>;
using ConstLine = Eigen::Map<const Eigen::ArrayXd, Eigen::Aligned64>;
// Rounding tells the compiler that a loop has no tail.
inline Line line(double* first, int length) { return {first, length & ~7}; }
inline ConstLine line(const double* first, int length) { return {first, length & ~7}; }
inline Line line(Table& table, int row) { return line(table[row], table.stride); }
inline ConstLine line(const Table& table, int row) { return line(table[row], table.stride); }

// out[r] = Σₖ left[r][k]·right[k], for `Rows` rows and `Packets` packets.
template <int Rows, int Packets>
[[gnu::always_inline]] inline void multiply_tile(const double* left, int left_stride, int depth,
                                                 const double* right, int right_stride, double* out,
                                                 int out_stride) {
  using namespace Eigen::internal;
  Packet sums[Rows][Packets];
  for (auto& row : sums) std::ranges::fill(row, pset1<Packet>(0));
  for (int k = 0; k < depth; ++k, right += right_stride) {
    Packet loaded[Packets];
    for (int p = 0; p < Packets; ++p) loaded[p] = pload<Packet>(right + p * kLanes);
    for (int r = 0; r < Rows; ++r) {
      const Packet factor = pset1<Packet>(left[r * left_stride + k]);
      for (int p = 0; p < Packets; ++p) sums[r][p] = pmadd(factor, loaded[p], sums[r][p]);
    }
  }
  for (int r = 0; r < Rows; ++r) {
    for (int p = 0; p < Packets; ++p) pstore(out + r * out_stride + p * kLanes, sums[r][p]);
  }
}

template <int Packets>
void multiply_strip(const double* left, int left_stride, int count, int depth, const double* right,
                    int right_stride, double* out, int out_stride) {
  int row = 0;
  for (; row + kTileRows <= count; row += kTileRows)
    multiply_tile<kTileRows, Packets>(left + row * left_stride, left_stride, depth, right,
                                      right_stride, out + row * out_stride, out_stride);
  for (; row < count; ++row)
    multiply_tile<1, Packets>(left + row * left_stride, 0, depth, right, right_stride,
                              out + row * out_stride, 0);
}

// Covers a padded width with calls of run<Packets>(column).
template <class Run>
[[gnu::always_inline]] inline void for_each_strip(int width, Run&& run) {
  for (int at = 0; at < width;) {
    auto next = [&]<int Packets>() {
      run.template operator()<Packets>(at);
      at += Packets * kLanes;
    };
    const int left_over = (width - at) / kLanes;
    if (left_over >= kTilePackets && left_over != kTilePackets + 1) {
      next.template operator()<kTilePackets>();
    } else if (left_over >= 3 && kTilePackets > 3) {
      next.template operator()<3>();
    } else if (left_over >= 2) {
      next.template operator()<2>();
    } else {
      next.template operator()<1>();
    }
  }
}

// The first `count` rows of out = left·right, where only `depth` of right's rows count.
inline void multiply(const Table& left, int count, int depth, const Table& right, Table& out) {
  for_each_strip(right.stride, [&]<int Packets>(int at) {
    multiply_strip<Packets>(left[0], left.stride, count, depth, right[0] + at, right.stride,
                            out[0] + at, out.stride);
  });
}

inline void multiply(const Table& left, int count, const Table& right, Table& out) {
  multiply(left, count, right.rows, right, out);
}

// out += Σₖ factor(k)·row(k), on a padded width.
template <class Factor, class Row>
[[gnu::always_inline]] inline void combine(int count, Factor&& factor, Row&& row, int width,
                                           double* out) {
  using namespace Eigen::internal;
  for_each_strip(width, [&]<int Packets>(int at) {
    Packet sums[Packets];
    for (int p = 0; p < Packets; ++p) sums[p] = pload<Packet>(out + at + p * kLanes);
    for (int k = 0; k < count; ++k) {
      const Packet times = pset1<Packet>(factor(k));
      const double* numbers = row(k) + at;
      for (int p = 0; p < Packets; ++p)
        sums[p] = pmadd(times, pload<Packet>(numbers + p * kLanes), sums[p]);
    }
    for (int p = 0; p < Packets; ++p) pstore(out + at + p * kLanes, sums[p]);
  });
}

// The places of the numbers that are not 0, found without a branch that cannot be foreseen.
inline std::span<int> find_nonzero(const double* numbers, std::span<int> places) {
  std::size_t count = 0;
  for (int k = 0; k < std::ssize(places); ++k) places[count] = k, count += numbers[k] != 0;
  return places.first(count);
}

// out += Σ factors[k]·table[first + k], for k among the places.
inline void add_rows(const double* factors, std::span<const int> places, const Table& table,
                     int first, double* out) {
  combine(
      static_cast<int>(places.size()), [&](int k) { return factors[places[k]]; },
      [&](int k) { return table[first + places[k]]; }, table.stride, out);
}

// Aᵀλ for a block. Equalities all push, and inequalities seldom.
inline void find_pull(const Rules& rules, Block& block) {
  multiply(block.multipliers, block.count, rules.equalities, rules.rows, block.pull);
  std::vector<int> places(rules.inequalities);
  for (int input = 0; input < block.count; ++input) {
    const double* factors = block.multipliers[input] + rules.first_inequality;
    add_rows(factors, find_nonzero(factors, places), rules.rows, rules.first_inequality,
             block.pull[input]);
  }
}

}  // namespace ontonet::dense
