// The rows that a forest can be given: a difference term's bounds, and the sides of a pair of
// boxes.
#pragma once

#include <array>
#include <unordered_map>

#include "model/problem.hpp"
#include "solver/difference/forest.hpp"

namespace ontonet {

// A Link's a and b are two objects (a < b), or a term's index and one of these.
inline constexpr int kLowerBound = -1, kUpperBound = -2;

inline bool is_pair(const Link& link) { return link.b >= 0; }

inline int node_of(const Problem& problem, int variable) {
  return problem.mobility[variable] > 0 ? variable : kNone;
}

inline Link bound_link(const Problem& problem, int index, int bound) {
  const Term& term = problem.terms[index];
  const int a = problem.variable(term.a, term.first), b = problem.variable(term.b, term.second);
  const double value = problem.start[a] - (term.b == kNone ? 0 : problem.start[b]);
  const int one = node_of(problem, a), other = term.b == kNone ? kNone : node_of(problem, b);
  if (bound == kLowerBound) return {one, other, term.lower / term.nx - value, index, bound};
  return {other, one, value - term.upper / term.nx, index, bound};
}

// Side 2k has a above b on axis k, and side 2k + 1 has it below.
class Sides {
 public:
  using Depths = std::array<double, 6>;

  explicit Sides(const Problem& problem) : problem_(problem), axes_(std::min(problem.space, 3)) {
    if (!problem.has_groups()) return;
    halves.reserve(problem.size());
    for (const Body& body : problem.bodies) halves.push_back(upright_half(body, body.right));
  }

  // The strictest term that the groups put on a pair; its `a` is kNone if there is none.
  Term term(int a, int b) const {
    Term strictest;
    problem_.for_each_pair_term(a, b, [&](const Term& term) {
      if (term.lower > strictest.lower) strictest = term;
    });
    return strictest;
  }

  double need(int a, int b, double gap, int axis) const {
    return halves[a][axis] + halves[b][axis] + gap;
  }

  // How deep each side is in the reference layout, as a share of its need, plus its strikes.
  // Absolute depths would stack wide boxes into towers.
  Depths depths(const Term& pair) const {
    Depths depth;
    depth.fill(kInfinity);
    const auto struck = strikes.empty() ? strikes.end() : strikes.find(pair_key(pair.a, pair.b));
    for (int side = 0; side < 2 * axes_; ++side) {
      const int a = problem_.variable(pair.a, side / 2), b = problem_.variable(pair.b, side / 2);
      const double room = need(pair.a, pair.b, pair.lower, side / 2),
                   offset = reference[a] - reference[b];
      if (problem_.mobility[a] + problem_.mobility[b] == 0 || room == 0) continue;
      depth[side] = 1 - (side & 1 ? -offset : offset) / room;
      if (struck != strikes.end()) depth[side] += struck->second[side];
    }
    return depth;
  }

  static int shallowest(const Depths& depth, int but = kNone) {
    int best = but == 0;
    for (int side = 0; side < 6; ++side)
      best = side != but && depth[side] < depth[best] ? side : best;
    return best;
  }

  Link link(const Term& pair, int side) const {
    int plus = problem_.variable(pair.a, side / 2), minus = problem_.variable(pair.b, side / 2);
    if (side & 1) std::swap(plus, minus);
    const double gap =
        need(pair.a, pair.b, pair.lower, side / 2) - problem_.start[plus] + problem_.start[minus];
    return {node_of(problem_, plus), node_of(problem_, minus), gap, pair.a, pair.b};
  }

  int side_of(const Link& link) const {
    const bool plus = link.plus != kNone;
    const int variable = plus ? link.plus : link.minus;
    return 2 * (variable % problem_.stride) + ((variable / problem_.stride == link.a) != plus);
  }

  std::vector<Vec3> halves;
  Vector reference;
  std::unordered_map<std::uint64_t, Depths> strikes;  // against sides that closed a cycle

 private:
  const Problem& problem_;
  int axes_;
};

}  // namespace ontonet
