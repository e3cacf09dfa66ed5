#include "solver/local/escape.hpp"

#include "geometry/pieces.hpp"
#include "runtime/groups.hpp"
#include "runtime/random.hpp"
#include "solver/local/descent.hpp"
#include "solver/local/picks.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using namespace options::escape;

Groups<> hard_terms_by_object(const Problem& problem) {
  return Groups<>(problem.size(), [&](auto&& add) {
    for (int index = 0; index < std::ssize(problem.terms); ++index) {
      if (problem.terms[index].soft()) continue;
      problem.for_each_object(problem.terms[index],
                              [&, last = kNone, before = kNone](int object) mutable {
                                if (object != last && object != before)
                                  add(object, index), before = std::exchange(last, object);
                              });
    }
  });
}

class Mover {
 public:
  Mover(const Problem& problem, Budget& budget)
      : problem_(problem), budget_(budget), terms_(hard_terms_by_object(problem)) {}

  Random random{0};

  // Moves one of the term's objects to the best of some random poses.
  void shake(const Violation& broken, State& state, double boldness) {
    const std::int64_t before = work_on_pieces();
    std::vector<int> movable;
    problem_.for_each_object(broken.term, [&](int object) {
      if (!problem_.bodies[object].fixed) movable.push_back(object);
    });
    const int object = movable[random.below(movable.size())];
    const Body& body = problem_.bodies[object];
    const double span = std::max(2 * (body.half.norm() + body.radius) + broken.amount, body.size);
    const double range = span * std::pow(2 + 8 * boldness, random.uniform());
    // Leading leaves the objects whose rules refer to this one to follow it.
    const bool leading = random.uniform() < 0.3;
    list_near(object, state, 2 * range);

    auto pose = state.x.segment(problem_.variable(object, 0), problem_.stride);
    const Vector origin = pose;
    Vector best = origin;
    double least = kInfinity;
    const int samples = !problem_.callbacks && random.uniform() > 0.1 ? kSamples : 1;
    for (int sample = 0; sample < samples; ++sample) {
      pose = origin;
      scatter(object, broken, range * std::sqrt(random.uniform()), state);
      for (int pass = 0; pass < 2; ++pass) {
        for (int index : terms_[object]) {
          if (!leading || problem_.terms[index].a == object)
            obey(problem_.terms[index], object, state);
        }
      }
      // A pose that slid back to where it was is no way out.
      const double away = (pose - origin).squaredNorm();
      const double score =
          misfit(object, leading, state) +
          0.01 *
              (pose - problem_.start.segment(problem_.variable(object, 0), problem_.stride))
                  .squaredNorm() *
              (1 - boldness) +
          (away < square(0.2 * body.size) ? square(span) : 0);
      if (score < least) least = score, best = pose;
    }
    pose = best;
    if (body.turns) state.refresh_turn(object);
    budget_.spend(samples * (10 * terms_[object].size() + near_.size()) + work_on_pieces() -
                  before);
  }

 private:
  void list_near(int object, const State& state, double range) {
    near_.clear();
    if (!problem_.has_groups()) return;
    auto extent = [&](int i) { return problem_.bodies[i].half.norm() + problem_.bodies[i].radius; };
    for (int other = 0; other < problem_.size(); ++other) {
      const double distance = (state.centre(other) - state.centre(object)).norm();
      if (other != object && distance < range + extent(object) + extent(other))
        near_.push_back(other);
    }
    budget_.spend(problem_.size() / 2);
  }

  void scatter(int object, const Violation& broken, double range, State& state) {
    const Term& term = broken.term;
    const bool beyond = term.kind == Kind::custom ||
                        (term.kind == Kind::radial && term.first + term.second > problem_.space);
    for (int k = 0; k < (beyond ? problem_.dim : problem_.space); ++k) {
      const int variable = problem_.variable(object, k);
      if (problem_.mobility[variable] > 0)
        state.x[variable] += (k < problem_.space ? range : broken.amount) * random.centred();
    }
    if (problem_.turns(object))
      state.set_yaw(object, state.yaw(object) + kPi / 2 * random.below(4));
  }

  // Projects one object onto a term.
  void obey(const Term& term, int object, State& state) {
    if (term.kind == Kind::custom) return;
    if (term.kind == Kind::choice) {
      for (const Term& part : problem_.options_of(term)[nearest_option(term, state)])
        obey(part, object, state);
      return;
    }
    if (term.a == object) turn_to_obey(term, state);
    const int first = problem_.variable(object, 0);
    double norm = 0;
    gradient_.clear();
    const double value = evaluate(term, state, [&](int variable, double slope) {
      if (variable < first || variable >= first + problem_.dim || problem_.mobility[variable] == 0)
        return;
      gradient_.push_back({variable, slope}), norm += square(slope);
    });
    if (norm < 1e-6 || term.kind == Kind::bearing) return;
    const double step = (std::clamp(value, term.lower, term.upper) - value) / norm;
    for (const auto& [variable, slope] : gradient_) state.x[variable] += step * slope;
  }

  double misfit(int object, bool leading, const State& state) const {
    double sum = 0;
    for (int index : terms_[object]) {
      if (!leading || problem_.terms[index].a == object)
        sum += squared_violation(problem_.terms[index], state);
    }
    const Vec3 half =
        upright_half(problem_.bodies[object], state.right(object)).array() + problem_.widest_gap;
    for (int other : near_) {
      const Vec3 reach = half + upright_half(problem_.bodies[other], state.right(other));
      if (((state.centre(object) - state.centre(other)).cwiseAbs() - reach).maxCoeff() > 0)
        continue;
      problem_.for_each_pair_term(object, other, [&](const Term& term) {
        if (!term.soft() && term.corner_a >= 0) {
          Term whole = term;
          whole.corner_a = 0;
          sum += squared_violation(whole, state);
        }
      });
    }
    return sum;
  }

  const Problem& problem_;
  Budget& budget_;
  Groups<> terms_;  // by object
  std::vector<int> near_;
  std::vector<Entry> gradient_;
};

struct Patches {
  std::size_t objects;
  bool pinned;  // at their borders
};

void shake_patches(const Problem& problem, Vector& x, std::vector<Violation> broken,
                   Patches patches, int seed, Budget& budget, const Context& context) {
  const Groups<> terms = hard_terms_by_object(problem);
  std::vector<int> patch_of(problem.size(), kNone);
  std::ranges::stable_sort(broken, std::greater{}, &Violation::amount);
  for (int patch = 0; patch < std::ssize(broken) && !budget.exhausted(); ++patch) {
    std::vector<int> objects, inside, border;
    bool visited = false;
    auto take = [&](int object) {
      if (std::exchange(patch_of[object], patch) != patch) objects.push_back(object);
    };
    problem.for_each_object(broken[patch].term, [&](int k) { visited |= patch_of[k] != kNone; });
    if (visited) continue;
    problem.for_each_object(broken[patch].term, take);
    for (std::size_t k = 0; k < objects.size() && objects.size() < patches.objects; ++k) {
      for (int index : terms[objects[k]]) problem.for_each_object(problem.terms[index], take);
    }
    std::ranges::sort(objects);
    for (int place = 0; place < std::ssize(objects); ++place) {
      const int object = objects[place];
      for (int index : terms[object]) {
        int lowest = object;
        problem.for_each_object(problem.terms[index], [&](int k) {
          lowest = std::min(lowest, patch_of[k] == patch ? k : kNone);
        });
        if (lowest == object) inside.push_back(index);
        if (lowest == kNone && patches.pinned) border.push_back(place);
      }
    }
    Vector local = problem.gather(x, objects);
    Budget own(context, context.work(kPatchWork));
    Problem part = problem.part(objects, problem.terms, inside);
    for (int place : border) {
      const auto pose = Eigen::seqN(part.variable(place, 0), part.stride);
      part.start(pose) = local(pose), part.mobility(pose).setZero();
      part.bodies[place].fixed = true;
    }
    const bool out = escape(part, local, kPatchShakes, seed, own, context);
    budget.spend(context.work(kPatchWork) - own.left());
    if (patches.pinned && !out) continue;
    for (std::size_t k = 0; k < objects.size(); ++k) {
      x.segment(problem.variable(objects[k], 0), problem.stride) =
          local.segment(k * problem.stride, problem.stride);
    }
  }
}

}  // namespace

bool escape(const Problem& problem, Vector& x, int rounds, int seed, Budget& budget,
            const Context& context) {
  Mover mover(problem, budget);
  mover.random = Random(seed);
  Picks picks(problem);
  Vector trial = x, current;
  std::vector<Violation> broken;
  double least = kInfinity, current_misfit = kInfinity;
  for (int round = 0, idle = 0; round <= rounds && !budget.exhausted(); ++round) {
    const Problem& flat = picks.flatten(trial);
    State relaxed(flat, trial);
    relax(relaxed, kPatience, budget, context);
    const State state(problem, std::move(relaxed.x));
    Audit found = audit(state, Scope::movable, context);
    budget.spend(20 * problem.size() + 4 * problem.terms.size());
    if (found.feasible) {
      x = state.x;
      return true;
    }
    std::erase_if(found.violations, [](const Violation& v) { return v.term.soft(); });
    double misfit = 0;
    for (const Violation& violated : found.violations) misfit += square(violated.amount);
    idle = misfit < 0.95 * least ? 0 : idle + 1;
    if (misfit < least) least = misfit, x = state.x;
    // The longer nothing improves, the worse a state is accepted, as in annealing.
    if (misfit < current_misfit * (1 + 0.1 * idle * square(mover.random.uniform())) ||
        current.size() == 0) {
      current = state.x, current_misfit = misfit, broken = std::move(found.violations);
    }
    if (broken.empty()) break;

    State shaken(problem, current);
    const int moves = std::min({static_cast<int>(broken.size() + 3) / 4,
                                1 + problem.size() / kObjectsPerMove, kMostMoves}) +
                      (idle > 5 && mover.random.below(2));
    for (int move = 0; move < moves; ++move) {
      // Of two violations at random, the deeper.
      const Violation &one = broken[mover.random.below(broken.size())],
                      &other = broken[mover.random.below(broken.size())];
      mover.shake(one.amount > other.amount ? one : other, shaken, std::min(1.0, idle / 10.0));
    }
    trial = std::move(shaken.x);
  }
  return false;
}

void escape_in_patches(const Problem& problem, Vector& x, std::vector<Violation> broken, int seed,
                       Budget& budget, const Context& context) {
  shake_patches(problem, x, std::move(broken), {kPatchObjects, false}, seed, budget, context);
}

bool mend_in_patches(const Problem& problem, Vector& x, Budget& budget, const Context& context) {
  for (int round = 0;; ++round) {
    Audit found = audit(State(problem, x), Scope::movable, context);
    if (found.feasible || round == kWaysOut || budget.exhausted()) return found.feasible;
    std::erase_if(found.violations, [](const Violation& v) { return v.term.soft(); });
    const Patches patches{kPatchObjects << round / 2, true};
    shake_patches(problem, x, std::move(found.violations), patches, round, budget, context);
  }
}

}  // namespace ontonet
