#include "solver/walkways/roadmap.hpp"

#include <queue>

namespace ontonet::walkways {
namespace {

constexpr int kRingSides = 12;        // at least; a corner then sticks out by this share:
constexpr double kBulge = 0.04;       // 1 / cos(π / kRingSides) − 1, rounded up
constexpr double kLeastDepth = 0.03;  // of the width: what any opening costs on top

}  // namespace

Roadmap::Roadmap(const Floor& floor) : floor_(floor) {
  Box2 all(floor.start);
  for (const Footprint& footprint : floor.footprints) all.extend(footprint.box);
  const double longest = (all.sizes().sum() + floor.width) * (4 + floor.footprints.size());
  least_square_ = square(kLeastDepth * floor.width);
  per_length_ = std::min(floor.prices.minCoeff(), 1.0) * least_square_ / longest;

  const int count = static_cast<int>(floor.footprints.size());
  nodes.push_back({floor.start, Vec2::Zero(), Vec2::Zero()});
  find_gates();
  for (int index = 0; index < count; ++index) add_ring(index);
  cross_rings();
  auto note_overlap = [&](Node& node, int index) {
    const Footprint& footprint = floor.footprints[index];
    if (footprint.blocks && footprint.box.exteriorDistance(node.at) < floor.radius() &&
        footprint.gap_to(node.at).length < floor.least_clearance())
      node.inside.push_back(index);
  };
  for (int index = 0; index < count; ++index) note_overlap(nodes[0], index);
  for (Node& node : std::span(nodes).subspan(1)) {
    for (const Gate& gate : gates[node.ring]) note_overlap(node, gate.other);
  }
  find_ways();
}

void Roadmap::find_gates() {
  const auto& all = floor_.footprints;
  gates.resize(all.size());
  for (int a = 0; a < std::ssize(all); ++a) {
    for (int b = 0; b < a && all[a].blocks; ++b) {
      const double near = (1 + kSkin) * floor_.width + kBulge * (all[a].radius + all[b].radius);
      if (!all[b].blocks || all[a].box.exteriorDistance(all[b].box) > near) continue;
      const Gap gap = all[a].gap_to(all[b], floor_.tolerance);
      if (gap.length > near) continue;
      gates[a].push_back({b, gap});
      gates[b].push_back({a, {gap.length, -gap.normal, gap.foot + gap.length * gap.normal}});
    }
  }
}

void Roadmap::add_ring(int index) {
  const Footprint& footprint = floor_.footprints[index];
  const int first = static_cast<int>(nodes.size());
  std::vector<double> angles;
  auto add = [&](const Vec2& normal) { angles.push_back(std::atan2(normal.y(), normal.x())); };
  if (footprint.blocks) {
    for (int k = 0; k < footprint.count() && footprint.count() > 1; ++k) add(footprint.normal(k));
    for (const Gate& gate : gates[index]) {
      if (gate.gap.length > floor_.width / 2) add(gate.gap.normal);
    }
    if (angles.empty()) angles.push_back(0);
    std::ranges::sort(angles);
    angles.push_back(angles[0] + 2 * kPi);
  }
  const double radius = footprint.radius + floor_.radius() - floor_.tolerance / 2;
  for (std::size_t k = 1; k < angles.size(); ++k) {
    const double span = angles[k] - angles[k - 1];
    const int steps = static_cast<int>(std::ceil(span * kRingSides / (2 * kPi) - 1e-9));
    for (int step = 0; step < steps; ++step) {
      const Vec2 before = direction(angles[k - 1] + span * step / steps);
      const Vec2 after = direction(angles[k - 1] + span * (step + 1) / steps), out = before + after;
      const Vec2 at = footprint.support(out) + radius / (1 + before.dot(after)) * out;
      nodes.push_back({at, before, after, index});
    }
  }
  const int end = static_cast<int>(nodes.size());
  for (int node = first; node < end; ++node) {
    nodes[node].next = node + 1 < end ? node + 1 : first;
    nodes[nodes[node].next].last = node;
  }
  rings_.emplace_back(first, end);
}

void Roadmap::cross_rings() {
  struct Crossing {
    int side;
    double share;
    int node;
    auto operator<=>(const Crossing&) const = default;
  };
  std::vector<Crossing> crossings;
  auto side_of = [&](int node) { return Segment{nodes[node].at, nodes[nodes[node].next].at}; };
  auto add = [&](int side, const Segment& other, int to_twin) {
    const int node = static_cast<int>(nodes.size());
    const double share = std::clamp(side_of(side).share_at(other), 0.0, 1.0);
    crossings.push_back({side, share, node});
    nodes.push_back({side_of(side).at(share), nodes[side].after, nodes[side].after,
                     nodes[side].ring, kNobody, kNobody, node + to_twin});
  };
  for (int a = 0; a < std::ssize(gates); ++a) {
    for (const auto& [b, gap] : gates[a]) {
      if (b < a || gap.length >= floor_.width) continue;
      for (int i = rings_[a].first; i < rings_[a].second; ++i) {
        for (int j = rings_[b].first; j < rings_[b].second; ++j) {
          const Segment one = side_of(i), two = side_of(j);
          // Sides that are all but parallel have no well-defined crossing, and need none.
          if (one.crosses(two) && std::abs(cross(nodes[i].after, nodes[j].after)) > 1e-6)
            add(i, two, 1), add(j, one, -1);
        }
      }
    }
  }
  std::ranges::sort(crossings, std::greater{});
  for (const auto& [side, share, node] : crossings) {
    nodes[node].last = side, nodes[node].next = nodes[side].next;
    nodes[nodes[node].next].last = nodes[side].next = node;
  }
}

bool Roadmap::is_open(const Segment& way) const {
  const Vec2 margin = Vec2::Constant(floor_.radius());
  const Box2 box(way.from.cwiseMin(way.to) - margin, way.from.cwiseMax(way.to) + margin);
  return std::ranges::none_of(floor_.footprints, [&](const Footprint& footprint) {
    if (!footprint.blocks || !box.intersects(footprint.box) ||
        !footprint.comes_within(way, floor_.least_clearance()))
      return false;
    const double ends =
        std::min(footprint.gap_to(way.from).length, footprint.gap_to(way.to).length);
    return ends >= floor_.least_clearance() || footprint.comes_within(way, ends - floor_.tolerance);
  });
}

std::vector<Gate> Roadmap::gates_on(const Node& from, const Node& to) const {
  std::vector<Gate> found;
  const bool along = from.ring == to.ring;
  for (const Gate& gate : gates[to.ring]) {
    if (gate.gap.length >= floor_.width) continue;
    if (along && std::ranges::count(from.inside, gate.other)) continue;  // it is open already
    if (std::ranges::count(to.inside, gate.other) ||
        (along &&
         floor_.footprints[gate.other].comes_within({from.at, to.at}, floor_.least_clearance())))
      found.push_back(gate);
  }
  return found;
}

double Roadmap::cost_of_gates(const Node& from, const Node& to) const {
  double cost = 0;
  for (const auto& [other, gap] : gates_on(from, to)) {
    // What cannot move is passed on its own ring, so that no way leads through a wall.
    const int owner = floor_.footprints[other].owner;
    if (floor_.is_fixed(owner)) return kInfinity;
    cost += cost_of_parting(floor_.footprints[to.ring].owner, owner, floor_.width - gap.length);
  }
  return cost;
}

// Dijkstra's method.
void Roadmap::find_ways() {
  using Entry = std::pair<double, int>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  std::vector<int> corners;  // that are clear
  for (int index = 1; index < std::ssize(nodes); ++index) {
    if (nodes[index].twin == kNobody && nodes[index].inside.empty()) corners.push_back(index);
  }
  auto step = [&](int here, int there, bool straight) {
    const Node& from = nodes[here];
    Node& to = nodes[there];
    double cost = from.cost + cost_of_walking((to.at - from.at).norm());
    if (cost >= to.cost || (straight && !is_open({from.at, to.at}))) return;
    if (!straight || !to.inside.empty()) cost += cost_of_gates(from, to);
    if (cost < to.cost) to.cost = cost, to.parent = here, queue.emplace(cost, there);
  };
  auto is_fixed = [&](int index) { return floor_.is_fixed(floor_.footprints[index].owner); };
  if (std::ranges::any_of(nodes[0].inside, is_fixed)) return;
  nodes[0].cost = 0;
  for (int index = 1; index < std::ssize(nodes); ++index) step(0, index, true);
  while (!queue.empty()) {
    const auto [cost, here] = queue.top();
    queue.pop();
    const Node& node = nodes[here];
    if (cost > node.cost) continue;
    for (int there : {node.next, node.last, node.twin}) {
      if (there != kNobody) step(here, there, false);
    }
    if (node.twin != kNobody || !node.inside.empty()) continue;
    for (int there : corners) {
      const Node& other = nodes[there];
      if (other.cost <= cost || other.ring == node.ring) continue;
      const Vec2 line = other.at - node.at;
      if (node.is_tangent(line) && other.is_tangent(line)) step(here, there, true);
    }
  }
}

}  // namespace ontonet::walkways
