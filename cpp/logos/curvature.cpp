#include "logos/curvature.hpp"

#include <numeric>
#include <stdexcept>

#include "runtime/parallel.hpp"

namespace ontonet {

Graph::Graph(int nodes, std::span<const std::int64_t> ends)
    : starts_(nodes + 2), degrees_(nodes), merged_(ends.size() / 2) {
  for (std::int64_t node : ends) {
    if (node < 0 || node >= nodes) throw std::invalid_argument("no such node");
    ++degrees_[node];
  }
  // merged_ holds each given edge's tail, then its slot, and at last its merged edge.
  for (std::size_t k = 0; k < merged_.size(); ++k) {
    const auto u = ends[2 * k], v = ends[2 * k + 1];
    const bool from_u =
        (std::int64_t{degrees_[u]} << 32 | u) < (std::int64_t{degrees_[v]} << 32 | v);
    ++starts_[(merged_[k] = static_cast<int>(v + from_u * (u - v))) + 2];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  heads_.resize(merged_.size());
  for (std::size_t k = 0; k < merged_.size(); ++k) {
    const int tail = merged_[k];
    heads_[merged_[k] = starts_[tail + 1]++] =
        static_cast<int>(ends[2 * k] + ends[2 * k + 1] - tail);
  }
  starts_.pop_back();

  std::vector<int> seen(nodes, -1), edge_of(heads_.size());  // seen: the last edge to each head
  int kept = 0;
  for (int tail = 0, slot = 0; tail < nodes; ++tail) {
    for (starts_[tail] = kept; slot < starts_[tail + 1]; ++slot) {
      const int head = heads_[slot];
      if (head != tail && seen[head] < starts_[tail]) {
        heads_[seen[head] = kept++] = head;
      } else {
        --degrees_[tail], --degrees_[head], loops_ += head == tail;
      }
      edge_of[slot] = head == tail ? -1 : seen[head];
    }
  }
  starts_[nodes] = kept;
  if (kept == edges()) return;
  heads_.resize(kept);
  for (int& slot : merged_) slot = edge_of[slot];
}

Eigen::VectorXd Graph::merge(std::span<const double> given) const {
  if (given.size() != merged_.size())
    throw std::invalid_argument("one weight is needed for each edge");
  Eigen::VectorXd sums = Eigen::VectorXd::Zero(edges());
  for (std::size_t k = 0; k < given.size(); ++k) {
    if (merged_[k] >= 0) sums[merged_[k]] += given[k];
  }
  return sums;
}

Eigen::VectorXd Graph::spread(const Eigen::VectorXd& merged) const {
  return Eigen::VectorXd::NullaryExpr(
      merged_.size(), [&](Eigen::Index k) { return merged_[k] < 0 ? 0 : merged[merged_[k]]; });
}

Eigen::VectorXd Graph::node_means(const Eigen::VectorXd& values) const {
  Eigen::VectorXd means = Eigen::VectorXd::Zero(nodes());
  for_each_edge(0, nodes(), [&](int edge, int u, int v) {
    means[u] += values[edge] / degrees_[u], means[v] += values[edge] / degrees_[v];
  });
  return means;
}

// Adds share(e, u, v, ux, vx) to each edge e = uv of each triangle uvx. A triangle is found from
// the node that stores two of its edges. What it owes the third is added in node order, on any
// threads.
template <class Share>
void Graph::add_triangles(Eigen::VectorXd& sums, Share&& share, const Context& context) const {
  Eigen::VectorXd owed = Eigen::VectorXd::Zero(edges());
  auto search = [&](int begin, int end, std::vector<int>& edge_to, auto&& owe) {
    edge_to.resize(nodes(), -1);
    for (int u = begin; u < end; ++u) {
      const int first = starts_[u], last = starts_[u + 1];
      if (last - first < 2) continue;
      if ((u % 4096 == 0 || last - first > 200) && context.control.interrupted()) return;
      for (int ux = first; ux < last; ++ux)
        edge_to[heads_[ux]] = ux, __builtin_prefetch(heads_.data() + starts_[heads_[ux]]);
      for (int uv = first; uv < last; ++uv) {
        const int v = heads_[uv];
        for (int vx = starts_[v]; vx < starts_[v + 1]; ++vx) {
          const int x = heads_[vx], ux = edge_to[x];
          if (ux < first) continue;  // marks of earlier nodes are all lower
          sums[uv] += share(uv, u, v, ux, vx), sums[ux] += share(ux, u, x, uv, vx);
          owe(vx, share(vx, v, x, uv, ux));
        }
      }
    }
  };
  const int lanes = edges() < 50'000 ? 1 : context.threads;
  std::vector<std::vector<int>> marks(lanes);
  if (lanes == 1)
    search(0, nodes(), marks[0], [&](int edge, double amount) { owed[edge] += amount; });
  std::vector<std::vector<std::pair<int, double>>> debts(lanes);
  for (int next = 0; lanes > 1 && next < nodes();) {
    // A node with d edges finds under d² triangles, which bounds a lane's memory.
    std::vector<int> bounds{next};
    for (int lane = 0; lane < lanes; ++lane, bounds.push_back(next)) {
      for (std::int64_t most = 0; next < nodes() && most < 2'000'000; ++next) {
        most +=
            std::int64_t{starts_[next + 1] - starts_[next]} * (starts_[next + 1] - starts_[next]);
      }
    }
    parallel_for(context, lanes, [&](int lane) {
      auto mine = std::move(debts[lane]);
      mine.clear();
      search(bounds[lane], bounds[lane + 1], marks[lane],
             [&](int edge, double amount) { mine.emplace_back(edge, amount); });
      debts[lane] = std::move(mine);
    });
    for (const auto& lane : debts) {
      for (auto [edge, amount] : lane) owed[edge] += amount;
    }
  }
  sums += owed;
}

Eigen::VectorXd Graph::curvature(Curvature method, const Eigen::VectorXd& weights,
                                 std::span<const double> node_weights,
                                 const Context& context) const {
  if (!node_weights.empty() && std::ssize(node_weights) != nodes())
    throw std::invalid_argument("one weight is needed for each node");
  Eigen::VectorXd values(edges());
  auto fill = [&](auto&& value) {
    parallel_blocks(context, nodes(), 65536, [&](int begin, int end) {
      for_each_edge(begin, end, [&](int edge, int u, int v) { values[edge] = value(edge, u, v); });
    });
  };
  if (method != Curvature::onn && weights.size() == 0 && node_weights.empty()) {
    fill([&](int, int u, int v) { return 4.0 - degrees_[u] - degrees_[v]; });
    if (method == Curvature::augmented) add_triangles(values, [](auto...) { return 3.0; }, context);
    return values;
  }

  auto w = [&](int edge) { return weights.size() ? weights[edge] : 1; };
  auto a = [&](int node) { return node_weights.empty() ? 1 : node_weights[node]; };
  const Eigen::VectorXd parts = Eigen::VectorXd::NullaryExpr(edges(), [&](Eigen::Index edge) {
    return method == Curvature::onn ? w(static_cast<int>(edge))
                                    : 1 / std::sqrt(w(static_cast<int>(edge)));
  });
  std::vector<double> totals(nodes());
  for_each_edge(0, nodes(), [&](int edge, int u, int v) {
    totals[u] += parts[edge], totals[v] += parts[edge];
  });
  if (method == Curvature::onn) {
    fill([&](int edge, int u, int v) {
      const double du = degrees_[u], dv = degrees_[v];
      return w(edge) *
             (1 / du + 1 / dv - (totals[u] + totals[v] - 2 * w(edge)) / std::sqrt(du * dv));
    });
    return values;
  }
  fill([&](int edge, int u, int v) {
    return 2 * (a(u) + a(v)) - (a(u) * totals[u] + a(v) * totals[v]) / parts[edge];
  });
  if (method == Curvature::augmented) {
    add_triangles(
        values,
        [&](int edge, int u, int v, int ux, int vx) {
          return w(edge) * (w(edge) + parts[edge] * (a(u) * parts[ux] + a(v) * parts[vx]));
        },
        context);
  }
  return values;
}

}  // namespace ontonet
