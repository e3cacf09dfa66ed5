// Two ways to group integers: by key, and by connection.
#pragma once

#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace ontonet {

// Items grouped by key, each group in the order given.
template <class Item = int>
class Groups {
 public:
  Groups() = default;

  // `list(add)` calls add(key, item) for every item, and is run twice.
  template <class List>
  Groups(int keys, List&& list) : starts_(keys + 2, 0) {
    list([&](int key, const Item&) { ++starts_[key + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    items_.resize(starts_.back());
    list([&](int key, const Item& item) { items_[starts_[key + 1]++] = item; });
    starts_.pop_back();
  }

  int size() const { return starts_.empty() ? 0 : static_cast<int>(starts_.size()) - 1; }
  std::span<const Item> operator[](int key) const {
    return {items_.data() + starts_[key], items_.data() + starts_[key + 1]};
  }

 private:
  std::vector<int> starts_;
  std::vector<Item> items_;
};

// Union-find.
class Components {
 public:
  explicit Components(int count) : parent_(count, -1) {}

  int root(int item) {
    while (parent_[item] >= 0) {
      if (parent_[parent_[item]] >= 0) parent_[item] = parent_[parent_[item]];
      item = parent_[item];
    }
    return item;
  }
  int size(int item) { return -parent_[root(item)]; }

  // False if they were joined already.
  bool join(int a, int b) {
    a = root(a), b = root(b);
    if (a == b) return false;
    if (parent_[a] > parent_[b]) std::swap(a, b);
    parent_[a] += parent_[b];
    parent_[b] = a;
    return true;
  }

 private:
  std::vector<int> parent_;  // minus the size, at a root
};

}  // namespace ontonet
