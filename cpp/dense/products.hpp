// Products of tables. Each row of a result is summed in the same order wherever it stands, so an
// answer does not depend on the rest of its batch.
#pragma once

#include <Eigen/Core>

#include "dense/kernel.hpp"

namespace ontonet::dense {

using Packet = Eigen::internal::packet_traits<double>::type;
inline constexpr int kLanes = Eigen::internal::unpacket_traits<Packet>::size;
inline constexpr int kTileRows = 4, kTilePackets = kLanes == 8 ? 4 : 3;  // as the registers allow

using Line = Eigen::Map<Eigen::ArrayXd, Eigen::Aligned64>;
using ConstLine = Eigen::Map<const Eigen::ArrayXd, Eigen::Aligned64>;
inline Line line(Table& table, int row) { return {table[row], table.stride}; }
inline ConstLine line(const Table& table, int row) { return {table[row], table.stride}; }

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

// The first `count` rows of out = left·right, where only `depth` of right's rows count, and `width`
// (padded) of its columns.
inline void multiply(const double* left, int left_stride, int count, int depth, const Table& right,
                     int width, double* out, int out_stride) {
  for (int at = 0; at < width;) {
    auto run = [&]<int Packets>() {
      multiply_strip<Packets>(left, left_stride, count, depth, right[0] + at, right.stride,
                              out + at, out_stride);
      at += Packets * kLanes;
    };
    const int left_over = (width - at) / kLanes;
    if (left_over >= kTilePackets && left_over != kTilePackets + 1) {
      run.template operator()<kTilePackets>();
    } else if (left_over >= 3 && kTilePackets > 3) {
      run.template operator()<3>();
    } else if (left_over >= 2) {
      run.template operator()<2>();
    } else {
      run.template operator()<1>();
    }
  }
}

inline void multiply(const Table& left, int count, const Table& right, Table& out) {
  multiply(left[0], left.stride, count, right.rows, right, right.stride, out[0], out.stride);
}

// out += Σ factors[k]·table[first + k], over the few factors that are not 0.
inline void add_rows(const double* factors, int first, int count, const Table& table, double* out) {
  for (int k = 0; k < count; ++k) {
    if (factors[k] != 0) Line(out, table.stride) += factors[k] * line(table, first + k);
  }
}

// Aᵀλ for a block. Equalities all push, and inequalities seldom.
inline void find_pull(const Rules& rules, Block& block) {
  multiply(block.multipliers[0], block.multipliers.stride, block.count, rules.equalities,
           rules.rows, rules.rows.stride, block.pull[0], block.pull.stride);
  for (int input = 0; input < block.count; ++input) {
    add_rows(block.multipliers[input] + rules.first_inequality, rules.first_inequality,
             rules.inequalities, rules.rows, block.pull[input]);
  }
}

}  // namespace ontonet::dense
