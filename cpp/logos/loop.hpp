// LOGOS (Algorithm 2), with its gate.
#pragma once

#include <array>

#include "logos/energy.hpp"
#include "solver/repair.hpp"

namespace ontonet {

enum class Target { none, printed, real };  // `none` is plain gradient descent

// See the Python class `Logos`.
struct LogosSettings {
  Parts weights;
  double beta, alpha, tolerance;
  int steps;
  bool normalise, clip_gradient, clip_states, physics_start, gate, projection;
  Target target;
  double curvature;
  Curvature curvature_method;
  int seed;
};

enum class Decision { proceed, shrink, branch };

struct LogosRun {
  Outcome outcome;
  Parts parts;       // of the final state, each over its count: Eq. 5 without the λ's
  double violation;  // the largest, before the projection
  // For the start and each step: the loss, its three parts, the gradient's norm, and the decision.
  std::vector<std::array<double, 6>> trace;
  std::vector<double> states;  // in the scene's order
};

// Keeps the state of every `keep_every`-th step; none if that is 0. `context` must be serial.
LogosRun run_logos(const Task& task, const LogosSettings& settings, int keep_every,
                   const Context& context);

}  // namespace ontonet
