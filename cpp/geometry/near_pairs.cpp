#include "geometry/near_pairs.hpp"

#include <array>
#include <bit>

#include "runtime/parallel.hpp"

namespace ontonet {
namespace {

// A hashed grid that tells quickly that a box meets none of a few others.
class Stencil {
 public:
  Stencil(double cell, std::size_t boxes) : scale_(1 / cell), marks_(std::bit_ceil(2048 * boxes) / 8) {}

  // Visits the box's cells until one returns true. A box of many cells counts as meeting anything.
  template <class Visit>
  bool any_cell(const Bounds& box, Visit&& visit) {
    const Vec3 lower = box.lower * scale_, upper = box.upper * scale_;
    if (!((upper - lower).maxCoeff() < 4 && lower.cwiseAbs().maxCoeff() < kOffset)) return true;
    using Cell = Eigen::Matrix<std::int64_t, 3, 1>;
    const Cell first = (lower.array() + 2 * kOffset).cast<std::int64_t>(), last = (upper.array() + 2 * kOffset).cast<std::int64_t>();
    for (std::size_t x = first[0]; x <= static_cast<std::size_t>(last[0]); ++x) {
      for (std::size_t y = first[1]; y <= static_cast<std::size_t>(last[1]); ++y) {
        for (std::size_t z = first[2]; z <= static_cast<std::size_t>(last[2]); ++z) {
          if (visit(marks_[(x * 73856093 + y * 19349663 + z) & (marks_.size() - 1)])) return true;
        }
      }
    }
    return false;
  }

 private:
  static constexpr double kOffset = 1e9 + 0.25;  // makes every cell number positive
  double scale_;
  std::vector<char> marks_;
};

}  // namespace

std::vector<std::pair<int, int>> NearPairs::update(const std::vector<Bounds>& boxes, const Filter& relevant,
                                                   const Filter& urgent, const Context& context) {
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
    const auto strays = parallel_collect<int>(context, count, 16384, [&](int begin, int end, auto& out) {
      for (int body = begin; body < end; ++body) {
        if ((boxes[body].lower - rooms_[body].lower).cwiseMin(rooms_[body].upper - boxes[body].upper).minCoeff() < 0) out.push_back(body);
      }
    });
    if (strays.empty()) return {};

    std::vector<Bounds> grown;
    double cell = 0;
    for (int body : strays) {
      const Bounds wanted = roomy(body);
      grown.push_back({rooms_[body].lower.cwiseMin(wanted.lower), rooms_[body].upper.cwiseMax(wanted.upper)});
      cell = std::max(cell, (grown.back().upper - grown.back().lower).maxCoeff());
    }
    // Only the strays' surroundings need searching again.
    bool everywhere = count < 256 || 24 * std::ssize(strays) > count;
    Stencil stencil(cell, everywhere ? 1 : strays.size());
    for (const Bounds& box : grown) everywhere = everywhere || stencil.any_cell(box, [](char& mark) { return mark = 1, false; });
    const auto bodies = parallel_collect<int>(context, count, 16384, [&](int begin, int end, auto& out) {
      for (int body = begin; body < end; ++body) {
        if (everywhere || stencil.any_cell(rooms_[body], [](char mark) { return mark != 0; })) out.push_back(body);
      }
    });
    std::vector<Bounds> before(bodies.size()), after(bodies.size());
    for (std::size_t k = 0; k < bodies.size(); ++k) before[k] = rooms_[bodies[k]];
    for (std::size_t k = 0; k < strays.size(); ++k) rooms_[strays[k]] = grown[k];
    for (std::size_t k = 0; k < bodies.size(); ++k) after[k] = rooms_[bodies[k]];
    found = find_neighbours(after, [&](int a, int b) { return !before[a].meets(before[b]) && relevant(bodies[a], bodies[b]); }, context);
    for (auto& [a, b] : found.pairs) a = bodies[a], b = bodies[b];
  }
  overflowed_ |= !found.complete;
  return overflowed_ ? find_neighbours(boxes, urgent, context).pairs : std::move(found.pairs);
}

}  // namespace ontonet
