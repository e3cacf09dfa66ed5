#include "solver/clusters.hpp"

#include <map>

#include "runtime/groups.hpp"
#include "runtime/parallel.hpp"
#include "solver/conflict.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using namespace options::plan;

class Clusters {
 public:
  explicit Clusters(const Job& job)
      : job_(job),
        problem_(job.problem),
        context_(job.context),
        groups_(problem_.size()),
        dirty_(problem_.size()),
        ledger_(problem_) {
    homes_.reserve(problem_.terms.size());
    for (const Term& term : problem_.terms)
      homes_.push_back(problem_.is_constant(term) ? kNone : join(term));
  }

  std::optional<Explained> run() {
    if (!problem_.has_groups() && is_tangled()) return std::nullopt;
    Explained whole;
    Assessment& state = whole.solution.state = Assessment(problem_, problem_.start, context_);
    for (bool first = true; mark(state.audit, first) && (first || !context_.expired());
         first = false) {
      if (!state.audit.complete || is_tangled()) return std::nullopt;
      whole.solution.methods |= solve_dirty(state.x);
      state = Assessment(problem_, std::move(state.x), context_);
    }
    whole.solution.proof = ledger_.total();
    for (const auto& [root, findings] : conflicts_) {
      if (groups_.root(root) == root)
        whole.conflict.insert(whole.conflict.end(), findings.begin(), findings.end());
    }
    return whole;
  }

 private:
  // Joins the term's movable objects, and returns one of them.
  int join(const Term& term) {
    int home = kNone;
    problem_.for_each_object(term, [&](int object) {
      if (!problem_.bodies[object].fixed)
        groups_.join(home == kNone ? home = object : home, object);
    });
    return home;
  }

  // Marks the clusters with a violation that they have not yet been asked to mend.
  bool mark(const Audit& found, bool first) {
    std::vector<const Term*> fresh;
    for (const auto& [term, amount, index] : found.violations) {
      if (first || (index == kNone && !was_seen(term))) fresh.push_back(&term);
    }
    for (const Term* term : fresh) {
      const int home = join(*term);
      dirty_[home] = true;
      if (term->b != kNone && problem_.bodies[term->a + term->b - home].fixed)
        fixed_neighbours_.emplace_back(home, term->a + term->b - home);
    }
    std::ranges::sort(fixed_neighbours_);
    return !fresh.empty();
  }

  bool was_seen(const Term& pair) {
    const auto [mover, other] =
        problem_.bodies[pair.a].fixed ? std::pair(pair.b, pair.a) : std::pair(pair.a, pair.b);
    if (!problem_.bodies[other].fixed) return groups_.root(mover) == groups_.root(other);
    return std::ranges::binary_search(fixed_neighbours_, std::pair(mover, other));
  }

  // Clusters that may yet touch are worth solving apart only while they are small.
  bool is_tangled() {
    int crowded = 0, largest = 0;
    for (int object = 0; object < problem_.size(); ++object) {
      crowded += groups_.size(object) > kLargestSearched;
      largest = std::max(largest, groups_.size(object));
    }
    return problem_.has_groups() ? 4 * crowded > problem_.size()
                                 : 4 * largest > 3 * problem_.size();
  }

  Methods solve_dirty(Vector& x) {
    std::vector<int> roots, place(problem_.size(), kNone);
    for (int object = 0; object < problem_.size(); ++object) {
      if (!std::exchange(dirty_[object], false) || place[groups_.root(object)] != kNone) continue;
      place[groups_.root(object)] = static_cast<int>(roots.size());
      roots.push_back(groups_.root(object));
    }
    const int count = static_cast<int>(roots.size());
    auto by_cluster = [&](auto&& list) {
      return Groups<>(count, [&](auto&& add) {
        list([&](int home, int item) {
          if (home != kNone && place[groups_.root(home)] != kNone)
            add(place[groups_.root(home)], item);
        });
      });
    };
    const Groups<> members = by_cluster([&](auto&& add) {
      for (int object = 0; object < problem_.size(); ++object) add(object, object);
      for (auto [home, neighbour] : fixed_neighbours_) add(home, neighbour);
    });
    const Groups<> terms = by_cluster([&](auto&& add) {
      for (int index = 0; index < std::ssize(homes_); ++index) add(homes_[index], index);
    });

    struct Part {
      Proof proof;
      std::vector<Finding> conflict;
      Methods methods = 0;
    };
    std::vector<Part> parts(count);
    const Context serial = context_.serial();
    // A room's hard spot may have all the work; in a large scene each has its share.
    const double work =
        job_.search_work / square(1 + problem_.size() / kLargestSearched) + kLeastSearchWork;
    parallel_for(problem_.size() > kWorthThreads ? context_ : serial, count, [&](int index) {
      if (context_.expired()) return;
      std::vector<int> objects(members[index].begin(), members[index].end());
      for (int k : terms[index]) {
        problem_.for_each_object(problem_.terms[k], [&](int object) {
          if (problem_.bodies[object].fixed) objects.push_back(object);
        });
      }
      std::ranges::sort(objects);
      objects.erase(std::unique(objects.begin(), objects.end()), objects.end());
      auto [solution, conflict] =
          solve_whole({problem_.part(objects, problem_.terms, terms[index]), serial, work, nullptr,
                       nullptr, nullptr, job_.explains});
      for (std::size_t k = 0; k < objects.size(); ++k) {
        if (problem_.bodies[objects[k]].fixed) continue;
        x.segment(problem_.variable(objects[k], 0), problem_.stride) =
            solution.state.x.segment(k * problem_.stride, problem_.stride);
      }
      parts[index] = {std::move(solution.proof), std::move(conflict), solution.methods};
    });
    Methods methods = 0;
    for (int index = 0; index < count; ++index) {
      ledger_.record(members[index], parts[index].proof);
      methods |= parts[index].methods;
      conflicts_.erase(roots[index]);
      if (!parts[index].conflict.empty())
        conflicts_[roots[index]] = std::move(parts[index].conflict);
    }
    return methods;
  }

  const Job& job_;
  const Problem& problem_;
  const Context& context_;
  Components groups_;
  std::vector<int> homes_;                             // a movable object of each term
  std::vector<std::pair<int, int>> fixed_neighbours_;  // a movable object, and one that it has met
  std::vector<char> dirty_;
  Ledger ledger_;
  std::map<int, std::vector<Finding>> conflicts_;  // by root
};

}  // namespace

Explained solve_whole(const Job& job) {
  Explained whole{run_plan(job)};
  if (!whole.solution.state.audit.feasible && job.explains)
    whole.conflict = explain(job, whole.solution);
  return whole;
}

std::optional<Explained> solve_in_clusters(const Job& job) { return Clusters(job).run(); }

}  // namespace ontonet
