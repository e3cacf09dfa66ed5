// Terms as users know them: by rule, and by the objects' places in the scene.
#pragma once

#include "proof/evidence.hpp"

namespace ontonet {

struct Finding {
  int rule;
  std::vector<int> objects;
  double amount = 0;
  bool soft = false;

  auto subject() const { return std::tie(rule, objects); }
};

Finding describe(const Problem& problem, const Term& term, double amount = 0);
// The room's rule and the group's.
std::vector<Finding> describe(const Problem& problem, const Crowd& crowd);

// Leaves the worst finding for each rule and set of objects, in order.
void merge(std::vector<Finding>& findings);

}  // namespace ontonet
