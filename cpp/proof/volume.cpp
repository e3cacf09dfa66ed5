#include "proof/volume.hpp"

#include "model/tolerance.hpp"

namespace ontonet {
namespace {

bool are_all_kept_apart(const Problem& problem, const Group& group, std::span<const int> objects) {
  std::vector<int> tags;
  for (int object : objects) {
    const Body& body = problem.bodies[object];
    if (!group.has(body)) return false;
    group.for_each_tag(body, [&](int tag) { tags.push_back(tag); });
  }
  std::ranges::sort(tags);
  auto count = [&](std::uint64_t tag) {
    return std::ranges::equal_range(tags, static_cast<int>(tag)).size();
  };
  return problem.waived.empty() && std::ranges::none_of(group.allowed, [&](std::uint64_t key) {
           const std::uint64_t a = key >> 32, b = key & 0xffffffff;
           return a == b ? count(a) > 1 : count(a) > 0 && count(b) > 0;
         });
}

// At least the volume that is within gap / 2 of the body: along each axis, if all are `upright`.
double grown_volume(const Body& body, int axes, double gap, double slack, bool upright) {
  if (body.shape) {
    double surface = 0;  // or more
    for (const Piece& piece : body.shape->pieces) {
      const double width = 4 * body.shape->arm, height = piece.top - piece.bottom;
      surface += 2 * width * (axes == 3 ? height + width : 1);
    }
    return std::max(body.shape->volume - slack * surface, 0.0);
  }
  if (!body.box) {
    const double radius = std::max(body.radius + gap / 2 - slack, 0.0);
    return (axes == 3 ? 4 * kPi / 3 : (axes == 2 ? kPi : 2)) * std::pow(radius, axes);
  }
  const Eigen::ArrayXd sides = (2 * (body.half.head(axes).array() - slack)).max(0);
  if (upright) return (sides + std::max(gap - 2 * slack, 0.0)).prod();
  double volume = sides.prod();
  for (int k = 0; k < axes; ++k) {
    Eigen::ArrayXd slab = sides;
    slab[k] = std::max(gap - 2 * slack, 0.0);
    volume += slab.prod();
  }
  return volume;
}

// At most the volume that is within `margin` of the room along each axis.
double grown_volume(const Room& room, int axes, double margin) {
  const Eigen::Array3d sides = (room.upper - room.lower).array().max(0) + 2 * margin;
  double plan = sides.head(std::min(axes, 2)).prod(), area = 0, border = 0;
  for (std::size_t k = 0; k < room.corners.size(); ++k) {
    const Vec2 from = room.corners[k] - room.corners[0];
    const Vec2 edge = room.corners[(k + 1) % room.corners.size()] - room.corners[k];
    area += perpendicular(from).dot(edge) / 2;
    border += 2 * margin * edge.lpNorm<1>() + 4 * square(margin);
  }
  if (!room.corners.empty()) plan = std::min(plan, std::abs(area) + border);
  return axes == 3 ? plan * sides.z() : plan;
}

}  // namespace

double crowding(const Problem& problem, const Crowd& crowd, const Context& context) {
  const auto& objects = crowd.objects;
  if (crowd.room < 0 || crowd.room >= std::ssize(problem.rooms) || crowd.group < 0 ||
      crowd.group >= std::ssize(problem.groups) || objects.empty() || problem.space > 3 ||
      objects[0] < 0 || objects.back() >= problem.size() ||
      std::ranges::adjacent_find(objects, std::greater_equal{}) != objects.end())
    return 0;
  const Room& room = problem.rooms[crowd.room];
  const Group& group = problem.groups[crowd.group];
  if (group.softness > 0 || !are_all_kept_apart(problem, group, objects)) return 0;

  const int axes = crowd.height ? std::min(problem.space, 2) : problem.space;
  const bool upright = std::ranges::all_of(objects, [&](int object) {
    return problem.bodies[object].box && problem.bodies[object].upright();
  });
  double reach = 0;  // of the coordinates, for their rounding
  for (int k = 0; k < axes; ++k) {
    for (double end : {room.lower[k], room.upper[k]}) reach += std::isinf(end) ? 0 : std::abs(end);
  }
  for (const Vec2& corner : room.corners) reach = std::max(reach, corner.lpNorm<1>());
  double volume = 0;
  for (int object : objects) {
    Body body = problem.bodies[object];
    if (!room.has(body)) return 0;
    // Tolerances let bodies sink into each other, and into the walls, by this much.
    const double slack =
        std::max({context.tolerance, 2 * kShareOfLength * (body.half.sum() + body.radius),
                  2 * kRounding * reach});
    if (crowd.height && problem.space == 3) {
      const int z = problem.variable(object, 2);
      const double off = std::abs(problem.start[z] - *crowd.height) + slack;
      if (body.shape) continue;  // what it has at that height is not known
      if (problem.mobility[z] > 0 || !(off < body.half.z() + body.radius)) return 0;
      if (!body.box) body.radius = std::sqrt(square(body.radius) - square(off));
    }
    volume += grown_volume(body, axes, group.gap, slack, upright);
  }
  return volume / grown_volume(room, axes, group.gap / 2);
}

}  // namespace ontonet
