// Finds sides for a tight packing of upright boxes.
#pragma once

#include "model/state.hpp"

namespace ontonet {

// The alternating direction method of multipliers, with each pair projected onto its nearest side.
// The projection is of the offset less the multiplier. So where a chain of sides is too long for
// the room, pressure builds along it until some pair slips to another side; and a side that has
// borne pressure for long is shunned, which keeps the pair from slipping straight back.
class Jostle {
 public:
  Jostle(const Problem& problem, const Context& context);

  // The next layout whose chains of sides fit the rules. Its boxes may still overlap a little.
  // Empty once the work is spent.
  Vector next();

 private:
  struct Couple {
    int a, b;
    Vec3 need, push = Vec3::Zero(), shunned = Vec3::Zero();
  };
  // lower ≤ x[plus] − x[minus] ≤ upper.
  struct Row {
    int plus, minus;
    double lower, upper, push = 0;
  };

  void relist();
  template <int Axes>
  void step();
  bool chains_fit();

  const Problem& problem_;
  const Context& context_;
  Budget budget_;
  int axes_, steps_ = 0;
  State state_;
  Vector lowest_, highest_, mass_, force_, load_;
  double rho_;
  std::vector<Couple> couples_;
  std::vector<Row> rows_;
};

}  // namespace ontonet
