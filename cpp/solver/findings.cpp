#include "solver/findings.hpp"

namespace ontonet {

Finding describe(const Problem& problem, const Term& term, double amount) {
  Finding finding{term.rule, {}, amount, term.soft()};
  problem.for_each_object(term, [&](int object) {
    const int id = problem.bodies[object].id;
    if (finding.objects.size() > 64 ? finding.objects.back() != id
                                    : !std::ranges::count(finding.objects, id))
      finding.objects.push_back(id);
  });
  if (std::ranges::count(problem.groups, term.rule, &Group::rule))
    std::ranges::sort(finding.objects);
  return finding;
}

std::vector<Finding> describe(const Problem& problem, const Crowd& crowd) {
  std::vector<int> ids;
  for (int object : crowd.objects) ids.push_back(problem.bodies[object].id);
  std::ranges::sort(ids);
  return {{problem.rooms[crowd.room].rule, ids}, {problem.groups[crowd.group].rule, ids}};
}

void merge(std::vector<Finding>& findings) {
  std::erase_if(findings, [](const Finding& finding) { return finding.rule == kNone; });
  std::ranges::sort(findings, [](const Finding& a, const Finding& b) {
    return std::tie(a.rule, a.objects, b.amount) < std::tie(b.rule, b.objects, a.amount);
  });
  findings.erase(std::ranges::unique(findings, {}, &Finding::subject).begin(), findings.end());
}

}  // namespace ontonet
