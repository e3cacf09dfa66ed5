// A single chain of orderings is isotonic regression of start − offset: pool adjacent violators.
#pragma once

#include "solver/attempt.hpp"

namespace ontonet {

inline Attempt solve_chain(const Problem& problem, const Context& context) {
  struct Pool {
    double sum, mass;
    int end;
  };
  const int count = static_cast<int>(problem.chain.size());
  const double slack = problem.terms[0].target(context) / 1024;  // rounding is no reason to move
  std::vector<Pool> pools;
  pools.reserve(count);
  constexpr int kBlock = 512;  // reading a block ahead overlaps its cache misses
  Pool block[kBlock];
  for (int begin = 0; begin < count; begin += kBlock) {
    const int size = std::min(kBlock, count - begin);
    for (int k = 0; k < size; ++k) {
      const auto [variable, offset] = problem.chain[begin + k];
      const double mass = 1 / problem.mobility[variable];
      block[k] = {mass * (problem.start[variable] - offset), mass, begin + k + 1};
    }
    for (Pool pool : std::span(block, size)) {
      for (; !pools.empty() && pools.back().sum * pool.mass > (pool.sum + slack * pool.mass) * pools.back().mass; pools.pop_back()) {
        pool.sum += pools.back().sum, pool.mass += pools.back().mass;
      }
      pools.push_back(pool);
    }
  }
  Attempt attempt{Status::optimal, problem.start};
  int begin = 0;
  for (const Pool& pool : pools) {
    const double level = pool.sum / pool.mass;
    for (int k = begin; k < pool.end && pool.end - begin > 1; ++k) attempt.x[problem.chain[k].variable] = level + problem.chain[k].offset;
    begin = pool.end;
  }
  return attempt;
}

}  // namespace ontonet
