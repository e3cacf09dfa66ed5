#include "network/network.hpp"

#include <stdexcept>

namespace ontonet {

Network::Network(std::vector<Buffer> matrices, float negative_slope)
    : layers(std::move(matrices)), leak(negative_slope) {
  bool fit = layers.size() >= 2 && inputs() > 0 && outputs() > 0;
  for (int block = 1; fit && block < depth(); ++block) {
    fit = layers[block].rows == 1 + width() && layers[block].columns == width();
  }
  if (!fit || layers.back().rows != 1 + width() + (skip() ? inputs() : 0)) {
    throw std::invalid_argument("the shapes of the network's matrices do not fit");
  }
}

Pass::Pass(const Network& network, int capacity) : network_(network) {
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

void Pass::forward(int samples) {
  for (int index = 0; index <= network_.depth(); ++index) {
    const Buffer& layer = network_.layers[index];
    const float slope = index < network_.depth() ? network_.leak : 1;
    multiply(Factor::plain(reads[index]), layer, samples, layer.rows, 0, layer.columns,
             [to = writes[index], slope](int sample, int unit, Packet sum) {
               store(to[sample] + unit, simd::pmax(sum, simd::pmul(sum, splat(slope))));
             });
  }
}

}  // namespace ontonet
