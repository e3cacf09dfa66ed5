// Where the centre of a disc can go among footprints.
//
// Each footprint has a ring: a polygon drawn round the points within the disc's radius of it. The
// ring is tangent wherever it faces a neighbour, so two rings overlap only if the gate between
// their footprints is too narrow. A clear way, if there is one, therefore runs along rings and
// along straight lines that touch them. A way may also follow its ring through a narrow gate, at
// the price of opening that gate.
#pragma once

#include <optional>
#include <vector>

#include "solver/walkways/footprint.hpp"

namespace ontonet::walkways {

inline constexpr int kNobody = -1;

struct Floor {
  std::vector<Footprint> footprints;
  // By two owners: the cost of parting them by a unit. The last owner is the room itself.
  Eigen::MatrixXd prices;
  Vec2 start;
  double width, tolerance;

  int room() const { return static_cast<int>(prices.rows()) - 1; }
  bool is_fixed(int owner) const { return prices(owner, room()) == kInfinity; }
  double radius() const { return width / 2; }
  double least_clearance() const { return radius() - tolerance; }
};

struct Gate {
  int other;  // footprint
  Gap gap;
};

class Roadmap {
 public:
  struct Node {
    Vec2 at;
    Vec2 before, after;                                  // the ring's normals on either side
    int ring = kNobody;                                  // its footprint
    int next = kNobody, last = kNobody, twin = kNobody;  // on the ring; on a ring that crosses it
    std::vector<int> inside = {};                        // the footprints that a disc here overlaps
    double cost = kInfinity;  // of the best way from the start, which is node 0
    int parent = kNobody;

    bool is_tangent(const Vec2& line) const {
      const double slack = 1e-9 * line.lpNorm<1>(), one = line.dot(before), two = line.dot(after);
      return std::min(one, two) <= slack && std::max(one, two) >= -slack;
    }
  };

  explicit Roadmap(const Floor& floor);

  // Whether the way cuts no deeper into any footprint than its two ends do.
  bool is_open(const Segment& way) const;
  // The gates of the ring that the step from one node to the next goes through.
  std::vector<Gate> gates_on(const Node& from, const Node& to) const;
  // Any depth costs more than any length.
  double cost_of_parting(int one, int other, double depth) const {
    return floor_.prices(one, other) * (square(depth) + least_square_);
  }
  double cost_of_walking(double length) const { return per_length_ * length; }

  std::vector<Node> nodes;
  std::vector<std::vector<Gate>> gates;  // by footprint: its near neighbours

 private:
  void find_gates();
  void add_ring(int index);
  void cross_rings();
  void find_ways();
  double cost_of_gates(const Node& from, const Node& to) const;

  const Floor& floor_;
  std::vector<std::pair<int, int>> rings_;  // by footprint: a range of nodes
  double least_square_, per_length_;
};

inline constexpr double kSkin = 0.4;  // of the width: things this near a way are kept off it

}  // namespace ontonet::walkways
