#include "geometry/near_pairs.hpp"

#include "runtime/parallel.hpp"

namespace ontonet {
namespace {

// Finds the neighbours of a few bodies. Bodies that are near in the list are near in space, so the
// list's halves, quarters and so on make a tree of bounding boxes.
class Prober {
 public:
  Prober(const std::vector<Bounds>& rooms, const std::vector<int>& strays)
      : rooms_(rooms), probes_(strays), hulls_(4 * rooms.size() / kLeaf + 4) {
    measure(1, 0, static_cast<int>(rooms.size()));
  }

  // Calls meet(stray, body) for every body whose room meets a stray's.
  template <class Meet>
  void run(Meet&& meet) {
    descend(1, 0, static_cast<int>(rooms_.size()), 0, meet);
  }

 private:
  static constexpr int kLeaf = 16;

  const Bounds& measure(int node, int begin, int end) {
    Bounds hull = rooms_[begin];
    auto include = [&](const Bounds& box) {
      hull = {hull.lower.cwiseMin(box.lower), hull.upper.cwiseMax(box.upper)};
    };
    if (end - begin <= kLeaf) {
      for (int body = begin; body < end; ++body) include(rooms_[body]);
    } else {
      const int middle = begin + (end - begin) / 2;
      include(measure(2 * node, begin, middle)), include(measure(2 * node + 1, middle, end));
    }
    return hulls_[node] = hull;
  }

  // The probes from `first` on met the parent; those that meet this node are stacked after them.
  template <class Meet>
  void descend(int node, int begin, int end, std::size_t first, Meet& meet) {
    const std::size_t last = probes_.size();
    for (std::size_t k = first; k < last; ++k) {
      if (rooms_[probes_[k]].meets(hulls_[node])) probes_.push_back(probes_[k]);
    }
    if (end - begin <= kLeaf) {
      for (std::size_t k = last; k < probes_.size(); ++k) {
        for (int body = begin; body < end; ++body) {
          if (rooms_[probes_[k]].meets(rooms_[body])) meet(probes_[k], body);
        }
      }
    } else if (probes_.size() > last) {
      const int middle = begin + (end - begin) / 2;
      descend(2 * node, begin, middle, last, meet), descend(2 * node + 1, middle, end, last, meet);
    }
    probes_.resize(last);
  }

  const std::vector<Bounds>& rooms_;
  std::vector<int> probes_;
  std::vector<Bounds> hulls_;  // a heap
};

}  // namespace

NearPairs NearPairs::renumbered(std::span<const int> now, int count) const {
  NearPairs list(skin_);
  list.age_ = age_ + 1;
  list.rooms_.assign(count, {Vec3::Constant(kInfinity), Vec3::Constant(-kInfinity)});
  for (std::size_t old = 0; old < rooms_.size(); ++old) {
    if (now[old] >= 0) list.rooms_[now[old]] = rooms_[old];
  }
  list.pairs_.reserve(pairs_.size() + pairs_.size() / 8);
  for (auto [a, b] : pairs_) {
    if (now[a] >= 0 && now[b] >= 0)
      list.pairs_.emplace_back(std::min(now[a], now[b]), std::max(now[a], now[b]));
  }
  return list;
}

std::span<const std::pair<int, int>> NearPairs::update(const std::vector<Bounds>& boxes,
                                                       const Filter& relevant, const Filter& urgent,
                                                       const Context& context) {
  const int count = static_cast<int>(boxes.size());
  auto roomy = [&](int body) {
    const Vec3 margin = skin_ * (boxes[body].upper - boxes[body].lower);
    return Bounds{boxes[body].lower - margin, boxes[body].upper + margin};
  };
  Neighbours found;
  if (rooms_.empty()) {
    rooms_.resize(count);
    parallel_blocks(context, count, 16384, [&](int begin, int end) {
      for (int body = begin; body < end; ++body) rooms_[body] = roomy(body);
    });
    found = find_neighbours(rooms_, relevant, context);
  } else if (!overflowed_) {
    const auto strays =
        parallel_collect<int>(context, count, 16384, [&](int begin, int end, auto& out) {
          for (int body = begin; body < end; ++body) {
            if ((boxes[body].lower - rooms_[body].lower)
                    .cwiseMin(rooms_[body].upper - boxes[body].upper)
                    .minCoeff() < 0)
              out.push_back(body);
          }
        });
    if (strays.empty()) return {};

    std::vector<Bounds> earlier;
    std::vector<int> place(count, -1);
    for (int body : strays) {
      const Bounds wanted = roomy(body), &room = earlier.emplace_back(rooms_[body]);
      place[body] = static_cast<int>(earlier.size()) - 1;
      rooms_[body] = {room.lower.cwiseMin(wanted.lower), room.upper.cwiseMax(wanted.upper)};
    }
    auto is_new = [&](int a, int b) {
      auto before = [&](int body) -> const Bounds& {
        return place[body] < 0 ? rooms_[body] : earlier[place[body]];
      };
      return !before(a).meets(before(b)) && relevant(a, b);
    };
    if (12 * std::ssize(strays) > count) {
      found = find_neighbours(rooms_, is_new, context);
    } else {
      Prober(rooms_, strays).run([&](int stray, int body) {
        if (place[body] < place[stray] && is_new(stray, body))
          found.pairs.emplace_back(std::min(stray, body), std::max(stray, body));
      });
    }
  }
  overflowed_ |= !found.complete;
  if (overflowed_) found = find_neighbours(boxes, urgent, context);
  pairs_.insert(pairs_.end(), found.pairs.begin(), found.pairs.end());
  return std::span(pairs_).last(found.pairs.size());
}

}  // namespace ontonet
