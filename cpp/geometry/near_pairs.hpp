// The pairs that may meet, kept up to date as bodies move.
#pragma once

#include <span>

#include "geometry/neighbours.hpp"

namespace ontonet {

// Each body has a roomy box that only ever grows. Two bodies are listed once, when theirs first
// meet.
class NearPairs {
 public:
  using Filter = std::function<bool(int, int)>;

  // `skin` is the room on each side, as a share of the box's extent.
  explicit NearPairs(double skin) : skin_(skin) {}

  // The same list for renumbered bodies: now[old] is the new number, or −1 for one that has left.
  NearPairs renumbered(std::span<const int> now, int count) const;

  // Returns the new pairs that are `relevant`. If there are too many to list, it returns some that
  // meet and are `urgent` instead, now and on every later call.
  std::span<const std::pair<int, int>> update(const std::vector<Bounds>& boxes,
                                              const Filter& relevant, const Filter& urgent,
                                              const Context& context);
  const std::vector<std::pair<int, int>>& pairs() const { return pairs_; }
  int age() const { return age_; }  // times renumbered

  const Bounds& room(int body) const { return rooms_[body]; }
  bool overflowed() const { return overflowed_; }

 private:
  double skin_;
  std::vector<Bounds> rooms_;
  std::vector<std::pair<int, int>> pairs_;
  bool overflowed_ = false;
  int age_ = 0;
};

}  // namespace ontonet
