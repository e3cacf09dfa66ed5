// The one matrix product of the network, in register tiles of Eigen packets.
//
// Each entry is summed in the order k = 0, 1, ..., whatever tile it falls in. So a row's scores
// keep every bit at any batch size, and when terms that are zero join the sum.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>

namespace ontonet {

namespace simd = Eigen::internal;
using Packet = simd::packet_traits<float>::type;
constexpr int kLanes = simd::unpacket_traits<Packet>::size;
constexpr int kPad = 16;  // floats in a cache line, and in the widest packet

inline int padded(int count) { return (count + kPad - 1) / kPad * kPad; }
inline Packet load(const float* from) { return simd::ploadu<Packet>(from); }
inline Packet splat(float value) { return simd::pset1<Packet>(value); }
inline void store(float* to, Packet value) { simd::pstoreu(to, value); }

// Rows of floats in memory that something else owns.
struct Rows {
  float* data = nullptr;
  std::ptrdiff_t stride = 0;

  float* operator[](std::ptrdiff_t row) const { return data + row * stride; }
  Rows from_row(int row) const { return {(*this)[row], stride}; }
  Rows from_column(int column) const { return {data + column, stride}; }
};

// A matrix of zeros at first, whose rows begin on cache lines and are padded to whole lines.
class Buffer : public Rows {
 public:
  Buffer() = default;
  Buffer(int row_count, int column_count) : rows(row_count), columns(column_count) {
    // With an odd number of lines in a row, the rows of a column fall in different cache sets.
    stride = padded(columns) | kPad;
    const auto size = static_cast<std::size_t>(rows * stride);
    memory_ = std::make_unique<float[]>(size + kPad);
    void* start = memory_.get();
    std::size_t room = (size + kPad) * sizeof(float);
    data = static_cast<float*>(std::align(kPad * sizeof(float), size * sizeof(float), start, room));
  }

  auto row(int index) const { return Eigen::Map<Eigen::ArrayXf>((*this)[index], columns); }

  int rows = 0, columns = 0;

 private:
  std::unique_ptr<float[]> memory_;
};

// The left factor, read one number at a time, so that it may be transposed for free.
struct Factor {
  const float* data;
  std::ptrdiff_t row_step, depth_step;

  static Factor plain(Rows rows) { return {rows.data, rows.stride, 1}; }
  static Factor transposed(Rows rows) { return {rows.data, 1, rows.stride}; }
};

namespace tiles {

constexpr int kHeight = 6;
constexpr int kWidth = EIGEN_ARCH_DEFAULT_NUMBER_OF_REGISTERS >= 32 ? 4 : 2;  // packets

template <int Height, int Width, class Finish>
EIGEN_DONT_INLINE void tile(Factor a, Rows b, int depth, int row, int column, Finish finish) {
  Packet sums[Height][Width];
#pragma GCC unroll 32
  for (int k = 0; k < Height * Width; ++k) sums[k / Width][k % Width] = splat(0);
  const float *left = a.data + row * a.row_step, *right = b.data + column;
  for (int k = 0; k < depth; ++k, left += a.depth_step, right += b.stride) {
#pragma GCC unroll 8
    for (int i = 0; i < Height; ++i) {
      const Packet factor = splat(left[i * a.row_step]);
#pragma GCC unroll 8
      for (int j = 0; j < Width; ++j) {
        sums[i][j] = simd::pmadd(factor, load(right + j * kLanes), sums[i][j]);
      }
    }
  }
  Packet done[Height][Width];  // a copy, so that the sums above can stay in registers
#pragma GCC unroll 32
  for (int k = 0; k < Height * Width; ++k) done[k / Width][k % Width] = sums[k / Width][k % Width];
  for (int i = 0; i < Height; ++i) {
#pragma GCC unroll 8
    for (int j = 0; j < Width; ++j) finish(row + i, column + j * kLanes, done[i][j]);
  }
}

template <int Height, int Width, class Finish>
void strip(Factor a, Rows b, int depth, int row, int rows, int column, const Finish& finish) {
  for (; row + Height <= rows; row += Height) tile<Height, Width>(a, b, depth, row, column, finish);
  if constexpr (Height > 1) {
    strip<Height == 6 ? 4 : Height / 2, Width>(a, b, depth, row, rows, column, finish);
  }
}

template <int Height, int Width, class Finish>
void strips(Factor a, Rows b, int depth, int rows, int column, int end, const Finish& finish) {
  for (; column + Width * kLanes <= end; column += Width * kLanes) {
    strip<Height, Width>(a, b, depth, 0, rows, column, finish);
  }
  if constexpr (Width > 1) strips<Height, Width - 1>(a, b, depth, rows, column, end, finish);
}

}  // namespace tiles

// Calls finish(i, j, packet) with Σ_k a(i, k) · b(k, j ...), for i < rows and first ≤ j < end.
// Both bounds widen to whole lines.
template <class Finish>
void multiply(Factor a, Rows b, int rows, int depth, int first, int end, const Finish& finish) {
  first = first / kPad * kPad, end = padded(end);
  // One row alone needs a wide tile to keep the processor's adders busy.
  if (rows == 1) return tiles::strips<1, 8>(a, b, depth, rows, first, end, finish);
  tiles::strips<tiles::kHeight, tiles::kWidth>(a, b, depth, rows, first, end, finish);
}

// to(j, i) = from(i, j), in whole packets.
inline void transpose(Rows from, Rows to, int rows, int columns) {
  for (int i = 0; i < rows; i += kLanes) {
    for (int j = 0; j < columns; j += kLanes) {
      simd::PacketBlock<Packet> block;
      for (int k = 0; k < kLanes; ++k) block.packet[k] = load(from[i + k] + j);
      simd::ptranspose(block);
      for (int k = 0; k < kLanes; ++k) store(to[j + k] + i, block.packet[k]);
    }
  }
}

// Denormals are slow, so they count as zero while this lives.
class FlushDenormals {
#ifdef EIGEN_VECTORIZE_SSE
 public:
  FlushDenormals() { _mm_setcsr(saved_ | 0x8040); }  // the FTZ and DAZ bits
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace ontonet
