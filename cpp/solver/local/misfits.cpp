#include "solver/local/misfits.hpp"

#include "solver/local/placer.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

// The objects that break a hard term.
class Misfits {
 public:
  Misfits(const Job& job, const Vector& x)
      : problem_(job.problem),
        context_(job.context),
        state_(problem_, x),
        placer_(state_, context_),
        most_(context_.effort * options::places::kWorkAfresh +
              placer_.share_of_work() * options::places::kMoveWorkEach * problem_.size()) {
    for (int object = 0; object < problem_.size() && !is_spent(); ++object) {
      if (placer_.can_place(object) && placer_.cost_of(object) == kInfinity)
        broken_.push_back(object);
    }
  }

  std::vector<Core> hemmed_in() {
    for (int object = 0; object < problem_.size(); ++object) {
      if (!problem_.bodies[object].fixed) placer_.lift(object);
    }
    std::vector<Core> cores;
    for (int object : broken_) {
      if (is_spent() || place(object) || !placer_.thorough) continue;
      Core& core = cores.emplace_back(placer_.blockers);
      std::ranges::sort(core, {}, &Term::identity);
      core.erase(std::ranges::unique(core, {}, &Term::identity).begin(), core.end());
    }
    return cores;
  }

  // The smallest find a place most easily, so they leave first, and come back last.
  Vector mend() {
    std::ranges::stable_sort(broken_, {}, [&](int object) {
      return problem_.bodies[object].arm + problem_.bodies[object].radius;
    });
    std::vector<int> lifted;
    for (int object : broken_) {
      if (placer_.cost_of(object) == kInfinity) placer_.lift(object), lifted.push_back(object);
    }
    for (; !lifted.empty() && !is_spent() && place(lifted.back()); lifted.pop_back())
      placer_.put_down(lifted.back());
    return lifted.empty() && !is_spent() ? std::move(state_.x) : Vector();
  }

 private:
  bool is_spent() const { return placer_.work() > most_ || context_.expired(); }
  bool place(int object) { return placer_.place(object, kInfinity, most_ / 4) < kInfinity; }

  const Problem& problem_;
  const Context& context_;
  State state_;
  Placer placer_;
  double most_;
  std::vector<int> broken_;
};

}  // namespace

Proposal place_afresh(const Job& job) { return {Misfits(job, *job.guess).mend()}; }

Proposal find_hemmed_in(const Job& job) {
  std::vector<Core> cores = Misfits(job, job.problem.start).hemmed_in();
  return cores.empty() ? Proposal{}
                       : Proposal{.x = job.problem.start, .suspects = std::move(cores)};
}

}  // namespace ontonet
