#include "network/network.hpp"

#include <stdexcept>

namespace ontonet {

Network::Network(std::vector<Buffer> matrices, std::vector<Table> sparse, float negative_slope)
    : layers(std::move(matrices)), tables(std::move(sparse)), leak(negative_slope) {
  bool fit = layers.size() >= 2 && tables.size() <= 2 && inputs() >= 0 &&
             (inputs() > 0) == tables.empty() && outputs() > 0;
  for (std::size_t k = 0; fit && k < tables.size(); ++k) {
    fit = tables[k].rows == sparse_inputs() && tables[k].columns == layers[layer_of(k)].columns;
  }
  for (int block = 1; fit && block < depth(); ++block) {
    fit = layers[block].rows == 1 + width() && layers[block].columns == width();
  }
  if (!fit || layers.back().rows != 1 + width() + (skip() ? inputs() : 0)) {
    throw std::invalid_argument("the shapes of the network's matrices do not fit");
  }
}

Pass::Pass(const Network& network, int capacity) : sparse(capacity), network_(network) {
  // A row with a 1, then `before` numbers, then `count` that begin on a cache line.
  auto add = [&](int before, int count) {
    const int start = padded(1 + before);
    const Buffer& buffer = buffers_.emplace_back(capacity, start + count);
    reads.push_back(buffer.from_column(start - before - 1));
    for (int sample = 0; sample < capacity; ++sample) *reads.back()[sample] = 1;
    return buffer.from_column(start);
  };
  const Rows beside_input = add(network.inputs(), network.skip() ? network.width() : 0);
  for (int block = 0; block < network.depth(); ++block) {
    if (network.skip() && block + 1 == network.depth()) {
      writes.push_back(beside_input), reads.push_back(reads[0]);
    } else {
      writes.push_back(add(0, network.width()));
    }
  }
  writes.push_back(buffers_.emplace_back(capacity, network.outputs()));
}

void Pass::forward(int layer, int first, int samples) {
  const Buffer& weights = network_.layers[layer];
  const Rows to = writes[layer].from_row(first);
  bool begun = false;  // the sums, by a table
  for (std::size_t table = 0; table < network_.tables.size(); ++table) {
    if (network_.layer_of(table) != layer) continue;
    begun = true;
    for (int k = 0; k < samples; ++k) network_.tables[table].multiply(sparse[first + k], to[k]);
  }
  const float slope = layer < network_.depth() ? network_.leak : 1;
  multiply(Factor::plain(reads[layer].from_row(first)), weights, samples, weights.rows, 0,
           weights.columns, [to, slope, begun](int sample, int unit, Packet sum) {
             if (begun) sum = simd::padd(sum, load(to[sample] + unit));
             store(to[sample] + unit, simd::pmax(sum, simd::pmul(sum, splat(slope))));
           });
}

}  // namespace ontonet
