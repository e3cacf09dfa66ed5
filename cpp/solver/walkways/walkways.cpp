#include "solver/walkways/walkways.hpp"

#include <set>
#include <utility>

namespace ontonet::walkways {
namespace {

constexpr double kSampleStep = 0.3;  // in the disc's radii, round a target
constexpr int kMostSamples = 200;    // on one side or corner of it
constexpr int kEveryFew = 3;         // of those are ends, besides the roomiest
constexpr int kRefinements = 45;     // golden sections, down to 1e-9 of a step

// The line at one distance round a footprint. Its parameter counts samples.
class Contour {
 public:
  Contour(const Footprint& footprint, double distance, double step)
      : radius_(footprint.radius + distance) {
    const int count = footprint.count();
    auto add = [&](const Segment& side, double angle, double turn) {
      const double length = (side.to - side.from).norm() + radius_ * turn;
      const int parts = static_cast<int>(std::min<double>(std::ceil(length / step), kMostSamples));
      for (double k = 0; k < parts; ++k) {
        stretches_.push_back({{side.at(k / parts), side.at((k + 1) / parts)},
                              angle + turn * k / parts,
                              turn / parts});
      }
    };
    if (count == 1) add(footprint.side(0), 0, 2 * kPi);
    for (int k = 0; k < count && count > 1; ++k) {
      const Vec2 normal = footprint.normal(k), next = footprint.normal((k + 1) % count);
      const double angle = std::atan2(normal.y(), normal.x());
      const Segment side = footprint.side(k);
      add(side, angle, 0);
      add({side.to, side.to}, angle, std::abs(std::atan2(cross(normal, next), normal.dot(next))));
    }
  }

  int samples() const { return static_cast<int>(stretches_.size()); }
  Vec2 at(double place) const {
    const auto& [side, angle, turn] = stretches_[static_cast<int>(place + samples()) % samples()];
    const double share = place + samples() - std::floor(place + samples());
    return side.at(share) + radius_ * direction(angle + share * turn);
  }

 private:
  struct Stretch {
    Segment side;
    double angle, turn;
  };
  std::vector<Stretch> stretches_;
  double radius_;
};

template <class Function>
double highest_between(double low, double high, Function&& height) {
  constexpr double kGolden = std::numbers::phi - 1;
  double inner = high - kGolden * (high - low), best = height(inner);
  for (int round = 0; round < kRefinements; ++round) {
    const double other = low + kGolden * (high - low), value = height(other);
    if (value > best) {
      low = std::exchange(inner, other), best = value;
    } else {
      high = std::exchange(low, other);
    }
  }
  return inner;
}

class Planner {
 public:
  Planner(const Floor& floor, double reach) : floor_(floor), reach_(reach), map_(floor) {}

  Plan run(std::span<const int> targets) {
    keep_off(floor_.room(), floor_.start);
    start_miss_ = miss_;
    for (int target : targets) plan_.ways.push_back(way_to(target));
    return std::move(plan_);
  }

 private:
  using Node = Roadmap::Node;
  struct End {
    Vec2 at;
    double cost;
    int node = kNobody;  // the last before it
  };

  // ---- Where a way may end ----

  void list_ends(const Footprint& target, std::vector<End>& ends) const {
    const double radius = floor_.radius();
    std::vector<const Footprint*> near;
    for (const Footprint& other : floor_.footprints) {
      if (other.blocks && &other != &target &&
          other.box.exteriorDistance(target.box) < floor_.width + reach_)
        near.push_back(&other);
    }
    const Contour contour(target, radius + reach_, kSampleStep * radius);
    auto room_at = [&](double place) {
      const Vec2 at = contour.at(place);
      double least = radius;
      for (const Footprint* other : near) {
        if (other->box.squaredExteriorDistance(at) <= square(std::max(least, 0.0)))
          least = std::min(least, other->gap_to(at).length);
      }
      return least;
    };
    const int count = contour.samples();
    std::vector<double> room(count);
    for (int k = 0; k < count; ++k) room[k] = room_at(k);
    for (int k = 0; k < count; ++k) {
      const double before = room[(k + count - 1) % count], after = room[(k + 1) % count];
      const bool peak = room[k] > before && room[k] >= after;
      if (!peak && k % kEveryFew) continue;
      const bool tight = peak && room[k] < floor_.least_clearance() && room[k] > 0;
      End end{contour.at(tight ? highest_between(k - 1, k + 1, room_at) : k), 0};
      for (const Footprint* other : near) {
        if (other->box.exteriorDistance(end.at) >= radius) continue;
        const double depth = radius - other->gap_to(end.at).length;
        if (depth > floor_.tolerance)
          end.cost += map_.cost_of_parting(target.owner, other->owner, depth);
      }
      if (end.cost < kInfinity) ends.push_back(end);
    }
  }

  End best_end(int target) const {
    std::vector<End> ends;
    const Node& start = map_.nodes[0];
    for (const Footprint& footprint : floor_.footprints) {
      if (footprint.owner != target) continue;
      if (footprint.gap_to(start.at).length <= floor_.radius() + reach_ + floor_.tolerance)
        return {start.at, start.cost, 0};
      list_ends(footprint, ends);
    }
    // A way is no shorter than the straight line, so the likeliest come first.
    auto least_cost = [&](const End& end) {
      return end.cost + map_.cost_of_walking((end.at - start.at).norm());
    };
    std::ranges::sort(ends, {}, least_cost);
    End best{start.at, kInfinity};
    for (const End& end : ends) {
      if (least_cost(end) >= best.cost) break;
      for (int index = 0; index < std::ssize(map_.nodes); ++index) {
        const Node& node = map_.nodes[index];
        if (node.cost + end.cost >= best.cost) continue;
        const Vec2 line = end.at - node.at;
        const bool beside =
            index == 0 ||
            line.squaredNorm() < square(floor_.width + floor_.footprints[node.ring].radius);
        if (!beside && !(node.inside.empty() && node.is_tangent(line))) continue;
        const double cost = node.cost + end.cost + map_.cost_of_walking(line.norm());
        if (cost < best.cost && map_.is_open({node.at, end.at})) best = {end.at, cost, index};
      }
    }
    return best;
  }

  // ---- The cuts along a way ----

  void add(const Cut& cut) {
    if (cut.shortfall > floor_.tolerance) miss_ = std::max(miss_, cut.shortfall);
    if (floor_.prices(cut.a, cut.b) < kInfinity) plan_.cuts.push_back(cut);
  }

  void keep_off(int carrier, const Vec2& disc) {
    for (const Footprint& other : floor_.footprints) {
      const double near = floor_.radius() + kSkin * floor_.width;
      if (!other.blocks || other.box.exteriorDistance(disc) > near) continue;
      const Gap gap = other.gap_to(disc);
      if (gap.length < near)
        add({carrier, other.owner, -gap.normal, floor_.radius() - gap.length, disc});
    }
  }

  void keep_open(int ring, const Gate& gate) {
    if (!kept_.insert(std::minmax(ring, gate.other)).second) return;
    const int a = floor_.footprints[ring].owner, b = floor_.footprints[gate.other].owner;
    if (floor_.prices(a, b) < kInfinity)
      plan_.cuts.push_back({a, b, gate.gap.normal, floor_.width - gate.gap.length});
  }

  // The gates that are wide enough must stay so.
  void keep_open(const Segment& step) {
    for (int ring = 0; ring < std::ssize(map_.gates); ++ring) {
      for (const Gate& gate : map_.gates[ring]) {
        const auto& [length, normal, foot] = gate.gap;
        if (gate.other > ring && length >= floor_.width - 2 * floor_.tolerance &&
            step.crosses({foot, foot + length * normal}))
          keep_open(ring, gate);
      }
    }
  }

  // What cannot move shuts the target off, so it must come to the nearest place that is open.
  End fetch(int target) {
    End end{floor_.start, kInfinity, 0};
    Gap gap{kInfinity, Vec2::UnitX(), floor_.start};
    for (int index = 0; index < std::ssize(map_.nodes); ++index) {
      const Node& node = map_.nodes[index];
      if (index > 0 && node.cost == kInfinity) continue;
      for (const Footprint& footprint : floor_.footprints) {
        if (footprint.owner != target) continue;
        if (const Gap found = footprint.gap_to(node.at); found.length < gap.length)
          gap = found, end.at = node.at, end.node = index;
      }
    }
    const double move = std::max(gap.length - floor_.radius() - reach_, 2 * floor_.tolerance);
    add({target, floor_.room(), -gap.normal, move, end.at});
    return end;
  }

  Way way_to(int target) {
    miss_ = start_miss_;
    End end = best_end(target);
    if (end.node == kNobody) {
      end = fetch(target);
    } else if (end.at != floor_.start) {
      keep_off(target, end.at);
    }
    std::vector<Vec2> points{end.at};
    for (int index = end.node; index != kNobody; index = map_.nodes[index].parent) {
      const Node& node = map_.nodes[index];
      if (node.at != points.back()) keep_open({node.at, points.back()}), points.push_back(node.at);
      if (node.parent == kNobody) break;
      for (const Gate& gate : map_.gates_on(map_.nodes[node.parent], node))
        keep_open(node.ring, gate), miss_ = std::max(miss_, floor_.width - gate.gap.length);
    }
    std::ranges::reverse(points);
    return {std::move(points), miss_};
  }

  const Floor& floor_;
  const double reach_;
  const Roadmap map_;
  Plan plan_;
  std::set<std::pair<int, int>> kept_;  // gates
  double miss_ = 0, start_miss_ = 0;
};

}  // namespace

Plan plan(const Floor& floor, std::span<const int> targets, double reach) {
  return Planner(floor, reach).run(targets);
}

}  // namespace ontonet::walkways
