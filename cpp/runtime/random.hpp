// Pseudo-random numbers that are the same with every standard library.
#pragma once

#include <cstdint>

namespace ontonet {

// SplitMix64, which is cheap enough to seed for a single draw.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  double uniform() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return static_cast<double>((z ^ (z >> 31)) >> 11) * 0x1p-53;
  }
  double centred() { return 2 * uniform() - 1; }
  int below(std::size_t count) { return static_cast<int>(uniform() * static_cast<double>(count)); }

 private:
  std::uint64_t state_;
};

}  // namespace ontonet
