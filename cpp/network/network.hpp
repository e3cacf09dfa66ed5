// Blocks of one width with a leaky ReLU, and a linear head:
//
//   h₁ = σ([1 x] W₁),   hₗ = σ([1 hₗ₋₁] Wₗ),   scores = [1 x h_top] H, or [1 h_top] H without
//   `skip`.
//
// So row 0 of each matrix is its bias. If x is sparse, its rows of W₁ and H are tables apart.
#pragma once

#include <vector>

#include "network/sparse.hpp"

namespace ontonet {

struct Network {
  // The blocks and then the head. Throws unless their shapes fit.
  Network(std::vector<Buffer> matrices, std::vector<Table> sparse, float negative_slope);

  int depth() const { return static_cast<int>(layers.size()) - 1; }
  int inputs() const { return layers[0].rows - 1; }  // the dense ones
  int sparse_inputs() const { return tables.empty() ? 0 : tables[0].rows; }
  int width() const { return layers[0].columns; }
  int outputs() const { return layers.back().columns; }
  bool skip() const { return layers.back().rows > 1 + width(); }
  int layer_of(std::size_t table) const { return table == 0 ? 0 : depth(); }

  std::vector<Buffer> layers;
  std::vector<Table> tables;  // none, the first block's, or that and the head's
  float leak;
};

// The activations of a batch, one row for each sample.
class Pass {
 public:
  Pass(const Network& network, int capacity);

  float* input(int sample) const { return reads[0][sample] + 1; }
  Rows scores() const { return writes.back(); }
  void forward(int layer, int first, int samples);
  void forward(int first, int samples) {
    for (int layer = 0; layer <= network_.depth(); ++layer) forward(layer, first, samples);
  }

  std::vector<Rows> reads, writes;  // by layer; what it reads begins with the 1
  std::vector<SparseRow> sparse;    // by sample

 private:
  const Network& network_;
  std::vector<Buffer> buffers_;
};

}  // namespace ontonet
