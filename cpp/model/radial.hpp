// f = ‖x[a, block] − x[b, block]‖, or the block's own length. ∇f is the unit vector k, and
// ∇²f = (I − kkᵀ) / f. Where the two coincide any k will do: the pair's ids pick one.
#pragma once

#include "model/state.hpp"
#include "runtime/random.hpp"

namespace ontonet {

// A direction that keeps to the coordinates that can move.
[[gnu::noinline]] inline Vector arbitrary_direction(const Term& term, const Problem& problem) {
  const int other = term.b == kNone ? term.a : term.b;
  Random random(pair_key(problem.bodies[term.a].id, problem.bodies[other].id));
  Vector k(term.second);
  for (int i = 0; i < term.second; ++i) {
    const double mobility = problem.mobility[problem.variable(term.a, term.first + i)] +
                            problem.mobility[problem.variable(other, term.first + i)];
    k[i] = mobility > 0 ? random.centred() : 0;
  }
  return k.normalized();
}

// Emits a's coordinates, then b's. A `Count` above 0 fixes the block's length, and needs b.
template <int Count, class Emit>
[[gnu::always_inline]] inline double radial(const Term& term, const State& state, Emit&& emit) {
  const int a = state.problem.variable(term.a, term.first), count = Count ? Count : term.second;
  const int b = state.problem.variable(term.b, term.first);
  const bool alone = Count == 0 && term.b == kNone;
  const double* x = state.x.data();
  auto offset = [&](int i) { return alone ? x[a + i] : x[a + i] - x[b + i]; };
  auto emit_all = [&](auto&& k) {
    for (int i = 0; i < count; ++i) emit(a + i, k(i));
    for (int i = 0; i < count && !alone; ++i) emit(b + i, -k(i));
  };
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += square(offset(i));
  const double length = std::sqrt(sum), inverse = 1 / length;
  if constexpr (Count > 0) {
    Eigen::Matrix<double, Count, 1> k;
    for (int i = 0; i < Count; ++i) k[i] = offset(i) * inverse;
    if (sum == 0) [[unlikely]]
      k = arbitrary_direction(term, state.problem);
    emit_all(k);
  } else if (sum == 0) {
    emit_all(arbitrary_direction(term, state.problem));
  } else {
    emit_all([&](int i) { return offset(i) * inverse; });
  }
  return length;
}

}  // namespace ontonet
