// A true shape: a union of upright convex prisms, in its body's own frame.
#pragma once

#include <Eigen/Core>
#include <memory>
#include <vector>

namespace ontonet {

using Vec2 = Eigen::Vector2d;
using Vec3 = Eigen::Vector3d;

inline constexpr int kMostCorners = 12;  // of a piece

struct Piece {
  std::vector<Vec2> corners;  // anticlockwise; two make a line, and one a point
  double bottom, top;
  // It lies within two others, across their seam, where a point or a line could slip between them.
  bool covers_seam = false;
};

class Shape {
 public:
  // A tree of boxes round the pieces. A leaf has the index of its piece, and no children.
  struct Node {
    Vec2 centre, half;
    double bottom, top;
    int piece = -1, children[2] = {};
  };

  // `hull` is anticlockwise. `volume` may be too small, but not too large.
  Shape(std::vector<Piece> pieces, std::vector<Vec2> hull, double volume,
        std::shared_ptr<const Shape> outside);

  const Node& root() const { return nodes[0]; }

  // The corner of the hull that lies furthest along a direction. With `parity` = ±1 only every
  // other corner counts, so that the two ends of a face can be followed apart.
  const Vec2& support(const Vec2& towards, int parity = 0) const {
    std::size_t best = parity > 0 && hull.size() > 1;
    for (std::size_t k = best; k < hull.size(); k += parity ? 2 : 1)
      best = hull[k].dot(towards) > hull[best].dot(towards) ? k : best;
    return hull[best];
  }

  std::vector<Piece> pieces;
  std::vector<Vec2> hull;
  std::vector<Node> nodes;
  double volume;
  std::shared_ptr<const Shape> outside;  // what it leaves free of its box, in plan; or null
  Vec3 half = Vec3::Zero();              // of the least box round it that is centred on its origin
  double size = 0;                       // its least extent; for lines, their length
  double arm = 0;                        // to its furthest corner, in plan
  bool flat = true;                      // it has no area

 private:
  int add_node(std::vector<Node>::iterator begin, std::vector<Node>::iterator end);
};

}  // namespace ontonet
