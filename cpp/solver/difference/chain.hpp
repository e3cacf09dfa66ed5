// A single chain of orderings is isotonic regression of start − offset: pool adjacent violators.
#pragma once

#include "solver/proposal.hpp"

namespace ontonet {

inline Proposal solve_chain(const Job& job) {
  const Problem& problem = job.problem;
  struct Pool {
    double sum, mass;
    int end;
  };
  const int count = static_cast<int>(problem.chain.size());
  const double slack =
      problem.terms[0].target(job.context) / 1024;  // rounding is no reason to move
  const double origin = problem.start[problem.chain[0].variable];
  std::vector<Pool> pools;
  auto exceeds = [&](const Pool& earlier, const Pool& later) {
    return earlier.sum * later.mass > (later.sum + slack * later.mass) * earlier.mass;
  };
  constexpr int kBlock = 512;
  static constexpr double kept[] = {0, 1};
  Pool block[kBlock];
  for (int begin = 0; begin < count; begin += kBlock) {
    int size = std::min(kBlock, count - begin);
    for (int k = 0; k < size; ++k) {
      const auto [variable, term, offset] = problem.chain[begin + k];
      const double mass = 1 / problem.mobility[variable];
      block[k] = {mass * (problem.start[variable] - origin - offset), mass, begin + k + 1};
    }
    // Pooling each falling run needs no branch, and leaves the unpredictable loop little to do.
    for (int before = 2 * size; 4 * size < 3 * before && size > 8;) {
      Pool last = block[0], run = last;
      int runs = 0;
      for (const Pool pool : std::span(block, before = size).subspan(1)) {
        const bool falls = exceeds(std::exchange(last, pool), pool);
        runs += !falls;
        block[runs] =
            run = {pool.sum + kept[falls] * run.sum, pool.mass + kept[falls] * run.mass, pool.end};
      }
      size = runs + 1;
    }
    for (Pool pool : std::span(block, size)) {
      for (; !pools.empty() && exceeds(pools.back(), pool); pools.pop_back())
        pool.sum += pools.back().sum, pool.mass += pools.back().mass;
      pools.push_back(pool);
    }
  }
  // A link holds back all that pushes from below it in its pool.
  Proposal proposal{problem.start};
  proposal.evidence.multipliers.reserve(count - pools.size());
  int begin = 0;
  for (const Pool& pool : pools) {
    const double level = pool.sum / pool.mass;
    double push = 0;
    for (int k = begin; k < pool.end && pool.end - begin > 1; ++k) {
      const auto [variable, index, offset] = problem.chain[k];
      if (push > 0) {
        const Term& term = problem.terms[index];
        proposal.evidence.multipliers.push_back(
            {(term.upper == kInfinity ? push : -push) / term.nx, index});
      }
      proposal.x[variable] = origin + (level + offset);
      push += (problem.start[variable] - origin - offset - level) / problem.mobility[variable];
    }
    begin = pool.end;
  }
  proposal.evidence.conclude(false);
  return proposal;
}

}  // namespace ontonet
