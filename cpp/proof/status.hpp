// What each status claims.
#pragma once

#include <limits>

namespace ontonet {

enum class Status { optimal, feasible, unknown, infeasible };

inline bool is_legal(Status status) { return status <= Status::feasible; }

// An answer is optimal if a proved bound is within this share of its cost, or within its rounding.
inline constexpr double kLargestGap = 1e-6;

// `legal` and `bound` must come from checks against the terms. The bound is infinite if no state is
// legal.
inline Status status_of(bool legal, double cost, double rounding, double bound) {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  if (!legal) return bound == kNever ? Status::infeasible : Status::unknown;
  // A state may hold within its tolerances although none holds exactly.
  const double gap = bound == kNever ? cost : cost - bound;
  return gap <= kLargestGap * cost + rounding && cost < kNever ? Status::optimal : Status::feasible;
}

}  // namespace ontonet
