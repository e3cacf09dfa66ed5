#include "model/order.hpp"

#include "runtime/groups.hpp"

namespace ontonet {
namespace {

constexpr int kFitsInCache = 1000;  // objects

// The leaves of a k-d tree of medians, so that each half, quarter and so on of the list is compact.
std::vector<int> spatial_order(const Problem& problem) {
  struct Point {
    Eigen::Vector3f at = Eigen::Vector3f::Zero();
    int object;
  };
  std::vector<Point> points(problem.size());
  for (int object = 0; object < problem.size(); ++object) {
    points[object].object = object;
    for (int k = 0; k < std::min(problem.space, 3); ++k) {
      points[object].at[k] =
          static_cast<float>(problem.start[problem.variable(object, k)] - problem.start[k]);
    }
  }
  auto split = [](auto& self, std::span<Point> part) -> void {
    if (part.size() <= 16) return;
    Eigen::Vector3f lower = part[0].at, upper = lower;
    for (std::size_t k = 0; k < part.size(); k += 1 + part.size() / 64)
      lower = lower.cwiseMin(part[k].at), upper = upper.cwiseMax(part[k].at);
    int axis = 0;
    (upper - lower).maxCoeff(&axis);
    const std::size_t half = part.size() / 2;
    std::ranges::nth_element(part, part.begin() + half, {},
                             [&](const Point& p) { return std::pair(p.at[axis], p.object); });
    self(self, part.first(half)), self(self, part.subspan(half));
  };
  split(split, points);
  std::vector<int> order;
  order.reserve(points.size());
  for (const Point& point : points) order.push_back(point.object);
  return order;
}

// Breadth first along the terms, from loose ends where there are any.
std::vector<int> graph_order(const Problem& problem) {
  const Groups<> linked(problem.size(), [&](auto&& add) {
    for (const Term& term : problem.terms) {
      problem.for_each_object(term, [&](int object) {
        if (object != term.a) add(term.a, object), add(object, term.a);
      });
    }
  });
  std::vector<int> order;
  order.reserve(problem.size());
  std::vector<bool> seen(problem.size());
  for (bool ends_only : {true, false}) {
    for (int root = 0; root < problem.size(); ++root) {
      if (seen[root] || (ends_only && linked[root].size() > 1)) continue;
      seen[root] = true, order.push_back(root);
      for (std::size_t next = order.size() - 1; next < order.size(); ++next) {
        for (int other : linked[order[next]]) {
          if (!seen[other]) seen[other] = true, order.push_back(other);
        }
      }
    }
  }
  return order;
}

}  // namespace

Problem in_local_order(Problem problem) {
  // The sparse method has an order of its own.
  if (problem.size() <= kFitsInCache || (problem.traits.rows && problem.is_convex()))
    return problem;
  const std::vector<int> order =
      problem.has_groups() ? spatial_order(problem) : graph_order(problem);
  const Groups<> terms_of(problem.size(), [&](auto&& add) {
    for (int index = 0; index < std::ssize(problem.terms); ++index)
      add(problem.terms[index].a, index);
  });
  std::vector<int> terms;
  terms.reserve(problem.terms.size());
  for (int object : order)
    terms.insert(terms.end(), terms_of[object].begin(), terms_of[object].end());
  Problem ordered = problem.part(order, problem.terms, terms);
  ordered.ids = order;
  return ordered;
}

Vector by_id(const Problem& problem, Vector x) {
  if (problem.ids.empty()) return x;
  Vector placed(x.size());
  for (int object = 0, from = 0; object < problem.size(); ++object) {
    for (int k = 0; k < problem.stride; ++k)
      placed[problem.variable(problem.ids[object], k)] = x[from++];
  }
  return placed;
}

Vector from_ids(const Problem& problem, Vector x) {
  return problem.ids.empty() ? x : problem.gather(x, problem.ids);
}

}  // namespace ontonet
