#include "solver/crowd.hpp"

#include <unordered_map>

#include "proof/volume.hpp"

namespace ontonet {
namespace {

// Of each two objects, classes or sets that may overlap, the smaller leaves the crowd.
void drop_exempt(const Problem& problem, const Group& group, std::vector<int>& objects) {
  if (group.allowed.empty()) return;
  std::unordered_map<int, double> bulk;  // by tag; 0 once it has left
  for (int object : objects) {
    const Body& body = problem.bodies[object];
    const double size = (body.half.head(problem.space).array() + body.radius + group.gap).prod();
    group.for_each_tag(body, [&](int tag) { bulk[tag] += size; });
  }
  for (std::uint64_t key : group.allowed) {
    double &one = bulk[static_cast<int>(key >> 32)], &other = bulk[static_cast<int>(key)];
    (one < other ? one : other) = 0;
  }
  std::erase_if(objects, [&](int object) {
    bool left = false;
    group.for_each_tag(problem.bodies[object], [&](int tag) { left |= bulk[tag] == 0; });
    return left;
  });
}

// The bodies that cannot leave the height at which most of those stand: just above the typical
// bottom or, with `middle`, at the typical centre.
Crowd level_of(const Problem& problem, Crowd crowd, bool middle) {
  auto centre = [&](int object) { return problem.start[problem.variable(object, 2)]; };
  auto half = [&](int k) { return problem.bodies[k].half.z() + problem.bodies[k].radius; };
  auto level = [&](int object) { return centre(object) - (middle ? 0 : 0.98 * half(object)); };
  auto& objects = crowd.objects;
  std::erase_if(objects, [&](int k) { return problem.mobility[problem.variable(k, 2)] > 0; });
  if (objects.empty()) return crowd;
  std::vector<int> order = objects;
  std::ranges::nth_element(order, order.begin() + order.size() / 2, {}, level);
  crowd.height = level(order[order.size() / 2]);
  std::erase_if(objects,
                [&](int k) { return std::abs(centre(k) - *crowd.height) > 0.999 * half(k); });
  return crowd;
}

}  // namespace

Proposal find_crowd(const Job& job) {
  const Problem& problem = job.problem;
  Proposal proposal;
  double fullest = 1;
  auto consider = [&](const Crowd& crowd) {
    const double share = crowding(problem, crowd, job.context);
    if (share > fullest) fullest = share, proposal.evidence.crowd = crowd;
  };
  for (int room = 0; room < std::ssize(problem.rooms) && problem.space <= 3; ++room) {
    for (int group = 0; group < std::ssize(problem.groups); ++group) {
      Crowd crowd{room, group};
      for (int object = 0; object < problem.size(); ++object) {
        const Body& body = problem.bodies[object];
        if (problem.groups[group].has(body) && problem.rooms[room].has(body))
          crowd.objects.push_back(object);
      }
      if (crowd.objects.size() < 2) continue;
      drop_exempt(problem, problem.groups[group], crowd.objects);
      consider(crowd);
      if (problem.space < 3) continue;
      for (bool middle : {false, true}) consider(level_of(problem, crowd, middle));
    }
  }
  return proposal;
}

}  // namespace ontonet
