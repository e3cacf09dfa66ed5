// The paper's two small operators on states.
#pragma once

#include <Eigen/Core>
#include <algorithm>

namespace ontonet {

// Algorithm 1: x′ = x + β·(kᵀ(v − x))·k with k = g / ‖g‖. Returns c in x′ = x + c·g, given ‖g‖² and
// gᵀ(v − x). A gradient shorter than 1e-8 has vanished.
inline double delta_gain(double beta, double squared_norm, double along) {
  return squared_norm < 1e-16 ? 0 : beta * along / squared_norm;
}

// The cosine of two states; 0 if either has no length.
template <class A, class B>
double affinity(const A& a, const B& b) {
  const double lengths = a.norm() * b.norm();
  return lengths > 0 ? std::clamp(a.dot(b) / lengths, -1.0, 1.0) : 0;
}

// Curvature needs positive weights, and a cosine may be zero or negative.
inline double affinity_weight(double cosine) { return std::max((1 + cosine) / 2, 1e-6); }

}  // namespace ontonet
