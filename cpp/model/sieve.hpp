// Finds the few of many choices that may be broken. Most hold by an option that only bounds one
// variable, and one test of such a bound clears all the choices that have it.
#pragma once

#include <array>
#include <bit>
#include <map>

#include "model/problem.hpp"

namespace ontonet {

class Sieve {
 public:
  Sieve() = default;
  explicit Sieve(const Problem& problem) {
    std::map<std::tuple<int, double, double>, std::size_t> known;
    for (int slot = 0; slot < std::ssize(problem.terms); ++slot) {
      if (problem.terms[slot].kind != Kind::choice) continue;
      if (groups_.empty() || groups_.back().slots.size() == 64 * kWords)
        groups_.emplace_back(), known.clear();
      auto& [slots, bounds, all] = groups_.back();
      auto mark = [bit = slots.size()](Bits& bits) { bits[bit / 64] |= 1ull << bit % 64; };
      slots.push_back(slot), mark(all);
      for (const auto& option : problem.options_of(problem.terms[slot])) {
        const Term& term = option[0];
        if (option.size() > 1 || term.kind != Kind::difference || term.b != kNone) continue;
        const Bound bound{
            {}, term.lower / term.nx, term.upper / term.nx, problem.variable_of(term)};
        const auto [at, fresh] =
            known.try_emplace({bound.variable, bound.lower, bound.upper}, bounds.size());
        if (fresh) bounds.push_back(bound);
        mark(bounds[at->second].clears);
      }
    }
  }

  // Visits their slots, in order.
  template <class Visit>
  void for_each_suspect(const Vector& x, Visit&& visit) const {
    for (const auto& [slots, bounds, all] : groups_) {
      Bits left = all;
      slots.size() <= 64 ? sift<1>(bounds, x, left) : sift<kWords>(bounds, x, left);
      for (int word = 0; word < kWords; ++word) {
        for (std::uint64_t bits = left[word]; bits; bits &= bits - 1)
          visit(slots[64 * word + std::countr_zero(bits)]);
      }
    }
  }

 private:
  static constexpr int kWords = 4;
  using Bits = std::array<std::uint64_t, kWords>;  // one for each choice of a group
  struct Bound {
    Bits clears;
    double lower, upper;
    int variable;
  };
  struct Choices {
    std::vector<int> slots;
    std::vector<Bound> bounds;
    Bits all{};
  };

  template <int Words>
  static void sift(std::span<const Bound> bounds, const Vector& x, Bits& left) {
    for (const auto& [clears, lower, upper, variable] : bounds) {
      const auto holds = -std::uint64_t((x[variable] >= lower) & (x[variable] <= upper));
      for (int word = 0; word < Words; ++word) left[word] &= ~(holds & clears[word]);
    }
  }

  std::vector<Choices> groups_;
};

}  // namespace ontonet
