// Finds the boxes that meet a given one, among boxes that move one at a time.
#pragma once

#include <bit>

#include "geometry/neighbours.hpp"

namespace ontonet {

// A hash of cells. A box that moves is entered again, and its old entries then match nothing.
class Grid {
 public:
  Grid(const Vec3& cell, int count)
      : inverse_(cell.cwiseInverse()),
        boxes_(count, {Vec3::Constant(kInfinity), Vec3::Constant(-kInfinity)}),
        firsts_(std::bit_ceil(4u * count), -1),
        seen_(count) {
    entries_.reserve(3 * count);
  }

  void enter(int item, const Bounds& box) {
    if (boxes_[item].lower == box.lower && boxes_[item].upper == box.upper) return;
    boxes_[item] = box;
    const bool small = for_each_cell(box, kMostCells, [&](int& first) {
      entries_.push_back({item, std::exchange(first, static_cast<int>(entries_.size()))});
      return false;
    });
    if (!small && !std::ranges::count(large_, item)) large_.push_back(item);
  }

  // Visits each item that meets the box, until a visit returns true.
  template <class Visit>
  void find(const Bounds& box, Visit&& visit) {
    bool done = false;
    auto offer = [&, stamp = ++stamp_](int item) {
      ++work;
      return done = boxes_[item].meets(box) && std::exchange(seen_[item], stamp) != stamp &&
                    visit(item);
    };
    const bool small = for_each_cell(box, static_cast<double>(firsts_.size()), [&](int entry) {
      for (; entry >= 0 && !offer(entries_[entry].item); entry = entries_[entry].next) {
      }
      return done;
    });
    for (std::size_t k = 0; !small && !done && k < entries_.size(); ++k) offer(entries_[k].item);
    for (std::size_t k = 0; !done && k < large_.size(); ++k) offer(large_[k]);
  }

  std::size_t work = 0;  // entries that were looked at

 private:
  static constexpr double kMostCells = 256;  // of one box

  struct Entry {
    int item, next;
  };

  // False, with no visit, if there are more than `most`.
  template <class Visit>
  bool for_each_cell(const Bounds& box, double most, Visit&& visit) {
    const Eigen::Array3d low = box.lower.cwiseProduct(inverse_).array().floor();
    const Eigen::Array3d high = box.upper.cwiseProduct(inverse_).array().floor();
    if (!((high - low + 1).prod() <= most && low.abs().sum() < 1e18)) return false;
    const auto from = low.cast<std::int64_t>().eval(), to = high.cast<std::int64_t>().eval();
    for (auto z = from[2]; z <= to[2]; ++z) {
      for (auto y = from[1]; y <= to[1]; ++y) {
        const auto row = (y * 0x9e3779b97f4a7c15ull + z * 0xbf58476d1ce4e5b9ull) >> 32;
        for (auto x = from[0]; x <= to[0]; ++x) {
          if (visit(firsts_[(row + x) & (firsts_.size() - 1)])) return true;
        }
      }
    }
    return true;
  }

  Vec3 inverse_;  // of a cell's sides
  std::vector<Bounds> boxes_;
  std::vector<int> firsts_, large_;
  std::vector<Entry> entries_;
  std::vector<std::size_t> seen_;
  std::size_t stamp_ = 0;
};

}  // namespace ontonet
