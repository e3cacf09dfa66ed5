// Forman-Ricci curvature. For the edge e = uv, with edge weights w and node weights a:
//   1d:        a_u + a_v − a_u Σ_{x ≠ v} √(w_e / w_ux) − a_v Σ_{x ≠ u} √(w_e / w_vx)
//   augmented: the same without the common neighbours T, plus |T|·w_e²
//   onn:       w_e·(1/d_u + 1/d_v − Σ_{e′ ~ e} w_e′ / √(d_u·d_v)), Eq. 2 of the paper
#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "runtime/control.hpp"

namespace ontonet {

enum class Curvature { augmented, one_dimensional, onn };

// A simple undirected graph. Repeats of an edge, in either direction, are merged; loops are left
// out.
class Graph {
 public:
  // `ends` holds the two nodes of each given edge in turn.
  Graph(int nodes, std::span<const std::int64_t> ends);

  int nodes() const { return static_cast<int>(degrees_.size()); }
  int edges() const { return static_cast<int>(heads_.size()); }
  int loops() const { return loops_; }

  // Convert between values of the given edges and of the merged ones. Repeats add up; loops get 0.
  Eigen::VectorXd merge(std::span<const double> given) const;
  Eigen::VectorXd spread(const Eigen::VectorXd& merged) const;

  // Empty weights are all 1.
  Eigen::VectorXd curvature(Curvature method, const Eigen::VectorXd& weights,
                            std::span<const double> node_weights, const Context& context) const;
  Eigen::VectorXd node_means(const Eigen::VectorXd& values) const;

  template <class Visit>
  void for_each_edge(int begin, int end, Visit&& visit) const {
    for (int tail = begin; tail < end; ++tail) {
      for (int edge = starts_[tail]; edge < starts_[tail + 1]; ++edge)
        visit(edge, tail, heads_[edge]);
    }
  }

 private:
  template <class Share>
  void add_triangles(Eigen::VectorXd& sums, Share&& share, const Context& context) const;

  // Each edge is stored once, at its end of lower degree, so that no list is longer than √(2E).
  std::vector<int> starts_, heads_, degrees_;
  std::vector<int> merged_;  // by given edge; −1 for a loop
  int loops_ = 0;
};

}  // namespace ontonet
