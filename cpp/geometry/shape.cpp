#include "geometry/shape.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/require.hpp"

namespace ontonet {
namespace {

Shape::Node node_between(const Vec2& lower, const Vec2& upper, double bottom, double top) {
  return {(lower + upper) / 2, (upper - lower) / 2, bottom, top};
}

}  // namespace

Shape::Shape(std::vector<Piece> all, std::vector<Vec2> corners, double least_volume,
             std::shared_ptr<const Shape> rest)
    : pieces(std::move(all)),
      hull(std::move(corners)),
      volume(least_volume),
      outside(std::move(rest)) {
  require(!pieces.empty() && !hull.empty(), "a shape needs a piece");
  std::vector<Node> leaves;
  for (const Piece& piece : pieces) {
    require(!piece.corners.empty() && piece.corners.size() <= kMostCorners,
            "a piece has too few corners, or too many");
    Vec2 lower = piece.corners[0], upper = lower;
    for (const Vec2& corner : piece.corners)
      lower = lower.cwiseMin(corner), upper = upper.cwiseMax(corner);
    leaves.push_back(node_between(lower, upper, piece.bottom, piece.top));
    leaves.back().piece = static_cast<int>(leaves.size()) - 1;
    flat &= piece.corners.size() < 3;
  }
  add_node(leaves.begin(), leaves.end());
  half << root().centre.cwiseAbs() + root().half, std::max(-root().bottom, root().top);
  size = 2 * (flat ? root().half.norm() : root().half.minCoeff());
  if (const double height = root().top - root().bottom; height > 0) size = std::min(size, height);
  for (const Vec2& corner : hull) arm = std::max(arm, corner.norm());
}

int Shape::add_node(std::vector<Node>::iterator begin, std::vector<Node>::iterator end) {
  const int index = static_cast<int>(nodes.size());
  nodes.push_back(*begin);
  if (end - begin == 1) return index;
  Vec2 lower = begin->centre, upper = lower;
  double bottom = begin->bottom, top = begin->top;
  for (auto leaf = begin; leaf != end; ++leaf) {
    lower = lower.cwiseMin(leaf->centre - leaf->half);
    upper = upper.cwiseMax(leaf->centre + leaf->half);
    bottom = std::min(bottom, leaf->bottom), top = std::max(top, leaf->top);
  }
  Node node = node_between(lower, upper, bottom, top);
  const int axis = node.half.y() > node.half.x();
  const auto middle = begin + (end - begin) / 2;
  std::ranges::nth_element(begin, middle, end, {}, [&](const Node& leaf) {
    return std::pair(leaf.centre[axis], leaf.piece);
  });
  node.children[0] = add_node(begin, middle), node.children[1] = add_node(middle, end);
  nodes[index] = node;
  return index;
}

}  // namespace ontonet
