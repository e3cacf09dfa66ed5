// Delta sweeps settle most contacts. Where they slow down, the augmented Lagrangian takes over
// their multipliers: on patches around the few that are left, or else on the whole problem.
#include "solver/local/descent.hpp"

#include <optional>

#include "runtime/parallel.hpp"
#include "solver/local/delta.hpp"
#include "solver/local/lagrangian.hpp"
#include "solver/options.hpp"
#include "solver/spread.hpp"

namespace ontonet {
namespace {

using namespace options::local;

std::vector<int> movable_objects(const Problem& problem, const std::vector<Contact*>& contacts) {
  std::vector<char> touched(problem.size());
  for (const Contact* contact : contacts)
    problem.for_each_object(contact->term, [&](int object) { touched[object] = true; });
  std::vector<int> objects;
  for (int object = 0; object < problem.size(); ++object) {
    if (touched[object] && !problem.bodies[object].fixed) objects.push_back(object);
  }
  return objects;
}

// A Lagrangian over all contacts, rebuilt as they grow.
class Whole {
 public:
  Whole(Contacts& contacts, bool everything, Budget& budget, const Context& context)
      : contacts_(contacts),
        everything_(everything),
        slots_(contacts.state.problem.size(), kNone),
        budget_(budget),
        context_(context) {}

  // Returns how many violated terms were new.
  int admit() {
    const int violated = contacts_.admit(kMargin, true);
    std::vector<Contact*> all = contacts_.all();
    if (!solver || all.size() != count_) {
      count_ = all.size();
      const Problem& problem = contacts_.state.problem;
      std::vector<int> objects = movable_objects(problem, all);
      if (everything_) release_others(objects);
      solver.emplace(contacts_.state, std::move(all), objects, slots_, budget_, context_);
    }
    return violated;
  }

  std::optional<Lagrangian> solver;

 private:
  // Objects away from their start must be free to return, even if nothing touches them.
  void release_others(std::vector<int>& objects) const {
    const State& state = contacts_.state;
    const int stride = state.problem.stride;
    std::vector<int> away, both;
    for (int object = 0; object < state.problem.size(); ++object) {
      if (state.x.segment(object * stride, stride) !=
          state.problem.start.segment(object * stride, stride))
        away.push_back(object);
    }
    std::ranges::set_union(objects, away, std::back_inserter(both));
    objects = std::move(both);
  }

  Contacts& contacts_;
  bool everything_;
  std::vector<int> slots_;
  std::size_t count_ = 0;
  Budget& budget_;
  const Context& context_;
};

class Descent {
 public:
  Descent(State& state, Budget& budget, const Context& context)
      : state_(state),
        problem_(state.problem),
        budget_(budget),
        context_(context),
        contacts_(state, false, budget, context),
        precision_(problem_.is_convex() ? kConvexPrecision : kLocalPrecision) {}

  bool run(From from, const WarmStart* warm, int spared) {
    const bool sweeps = from != From::legal && can_sweep() && (from == From::start || warm);
    if (warm) recall(*warm, sweeps);
    if (sweeps && sweep_and_patch(warm)) return true;
    if (dense_) return solve_whole(kPackRho);
    return solve_whole(from == From::legal ? legal_rho() : kFirstRho, spared);
  }

  bool starts_deep() {
    contacts_.admit(0, false);
    std::vector<std::pair<int, int>> pairs;
    for (const Contact* contact : contacts_.all()) {
      if (contact->index == kNone && contact->term.corner_a >= 0)
        pairs.emplace_back(contact->term.a, contact->term.b);
    }
    return is_deep(state_, pairs);
  }

  Memory memory() {
    std::vector<Push> found;
    std::size_t count = 0;
    for (const auto& tile : contacts_.tiles) count += tile.contacts.size();
    found.reserve(count);
    for (const auto& tile : contacts_.tiles) {
      for (const Contact* contact : tile.contacts) {
        if (contact->multiplier != 0)
          found.push_back({contact->multiplier, contact->index, contact->term.a, contact->term.b});
      }
    }
    return {std::move(found),
            problem_.has_groups() ? std::optional(std::move(contacts_.near)) : std::nullopt};
  }

 private:
  // The pressure in a pile of balls grows as the square of their moves. A penalty that cannot bear
  // it lets the pile collapse, and every pair become a contact.
  double legal_rho() const {
    if (!problem_.traits.balls || problem_.size() <= kFewToSpread) return kLegalRho;
    double pressure = 0;
    for (int object = 0; object < problem_.size(); ++object) {
      const auto move =
          (state_.x - problem_.start).segment(object * problem_.stride, problem_.space);
      pressure += move.squaredNorm() / square(problem_.bodies[object].size) / problem_.size();
    }
    return std::clamp(pressure / options::spread::kSlight, kLegalRho, kLargestRho);
  }

  bool can_sweep() const {
    for (int object = 0; object < problem_.size() && problem_.turning(); ++object) {
      if (problem_.mobility[problem_.variable(object, problem_.dim)] > 0) return false;
    }
    return !problem_.traits.rigid && !problem_.callbacks;
  }

  // Restores the earlier contacts. Sweeps need x = start + W·Σ pushes; objects for which the guess
  // already agrees with that stay where they are, and their contacts stay asleep.
  void recall(const WarmStart& warm, bool sweeps) {
    if (warm.memory.near) contacts_.adopt(*warm.memory.near, warm.earlier, warm.changed);
    const State earlier(problem_, warm.earlier);
    Vector pushed = problem_.start;
    auto restore = [&](const Term& term, const Push& push) {
      Contact& contact = contacts_.add(term, push.index);
      contact.multiplier = push.amount;
      evaluate(contact.term, earlier,
               [&, applied = contact.push()](int variable, double slope) mutable {
                 pushed[variable] +=
                     problem_.mobility[variable] * (*applied++ = contact.multiplier * slope);
               });
      const double value = value_of(contact.term, state_) + term.softness * contact.multiplier;
      if (std::abs(value - (contact.multiplier > 0 ? term.lower : term.upper)) >
          term.target(context_))
        contacts_.wake(contact);
    };
    for (const Push& push : warm.memory.pushes) {
      if (push.index != kNone) {
        restore(problem_.terms[push.index], push);
        continue;
      }
      const auto [a, b] = std::pair(push.a, push.b);
      if (contacts_.has_pair(a, b)) continue;
      problem_.for_each_pair_term(a, b, [&, amount = push.amount](const Term& term) mutable {
        restore(term, {std::exchange(amount, 0), kNone});
      });
    }
    for (int object = 0; object < problem_.size() && sweeps; ++object) {
      const int first = problem_.variable(object, 0), dim = problem_.dim;
      const Body& body = problem_.bodies[object];
      const double slack =
          precision_ == kConvexPrecision ? 0 : 3 * precision_ * tolerance_for(body.size);
      const double move = (state_.x.segment(first, dim) - pushed.segment(first, dim)).squaredNorm();
      if (move <= square(slack) && pushed.segment(first, dim) != problem_.start.segment(first, dim))
        continue;
      state_.x.segment(first, dim) = pushed.segment(first, dim);
      contacts_.wake_object(object);
    }
  }

  // Sweeps, with patches for the stiff spots. False if the whole problem needs the Lagrangian.
  bool sweep_and_patch(bool warm) {
    if (warm || contacts_.awake() == 0) contacts_.admit(0, false);
    if (!warm) {
      sweep(contacts_, 4, precision_, budget_, context_);
      contacts_.admit(0, true);
    }
    double residual = kInfinity;
    std::size_t awake = contacts_.awake() * 4;
    for (int patched = 0, batch = 8; !budget_.exhausted(); batch = std::min(2 * batch, kBatch)) {
      const double now = sweep(contacts_, batch, precision_, budget_, context_);
      const std::size_t left = contacts_.awake();
      if (left == 0 || batch < kBatch || left > awake / 8) {
        if (contacts_.admit(0, left == 0) == 0 && left == 0) return true;
      }
      dense_ = !warm && problem_.traits.balls && left > 1.5 * problem_.size() && left > 100;
      if (dense_) return false;
      const bool slow = batch == kBatch && left > 0 && now > 0.1 * residual && left > 0.5 * awake;
      residual = now, awake = contacts_.awake();
      if (!slow) continue;
      if (!solve_patches(4 << patched++ / 2)) return false;
      residual = kInfinity;
    }
    return false;
  }

  // The objects within `hops` active contacts of one that is awake.
  std::vector<int> surroundings(int hops, std::vector<char>& inside) const {
    std::vector<int> objects;
    auto include = [&](const Contact& contact) {
      if (contact.multiplier == 0) return;
      problem_.for_each_object(contact.term, [&](int object) {
        if (!problem_.bodies[object].fixed && !std::exchange(inside[object], true))
          objects.push_back(object);
      });
    };
    for (const auto& tile : contacts_.tiles) {
      for (const Contact* contact : tile.awake) include(*contact);
    }
    for (std::size_t next = 0; hops > 0 && next < objects.size(); --hops) {
      for (const std::size_t end = objects.size(); next < end; ++next)
        contacts_.for_each_of(objects[next], include);
    }
    return objects;
  }

  bool solve_patches(int hops) {
    if (precision_ == kConvexPrecision || !contacts_.wide.empty() || hops > 64) return false;
    std::vector<char> inside(problem_.size());
    const std::vector<int> objects = surroundings(hops, inside);
    if (3 * std::ssize(objects) > problem_.size()) return false;

    std::vector<std::vector<int>> patches;
    for (int seed : objects) {
      if (inside[seed] != 1) continue;
      std::vector<int>& patch = patches.emplace_back(1, seed);
      inside[seed] = 2;
      for (std::size_t next = 0; next < patch.size(); ++next) {
        contacts_.for_each_of(patch[next], [&](const Contact& contact) {
          for (int other : {contact.term.a, contact.term.b}) {
            if (other != kNone && inside[other] == 1) inside[other] = 2, patch.push_back(other);
          }
        });
      }
    }
    std::vector<int> slots(problem_.size(), kNone);
    std::vector<std::vector<Contact*>> members(patches.size());
    std::atomic<std::int64_t> spent = 0;
    parallel_for(context_, static_cast<int>(patches.size()), [&](int index) {
      for (int object : patches[index]) {
        contacts_.for_each_of(object, [&](Contact& contact) {
          if (contact.term.a == object || !inside[contact.term.a])
            members[index].push_back(&contact);
        });
      }
      Budget budget(context_, budget_.left());
      solve_patch(patches[index], members[index], slots, budget);
      spent += budget_.left() - budget.left();
    });
    budget_.spend(spent);
    for (const auto& patch : members) hand_back(patch, inside);
    return true;
  }

  // A patch that its frozen border makes impossible is left as it was.
  void solve_patch(const std::vector<int>& objects, std::vector<Contact*>& contacts,
                   std::vector<int>& slots, Budget& budget) {
    const Vector before = problem_.gather(state_.x, objects);
    std::vector<double> multipliers;
    for (const Contact* contact : contacts) multipliers.push_back(contact->multiplier);
    Lagrangian solver(state_, contacts, objects, slots, budget, context_);
    Schedule schedule{kPatchRho};
    for (int round = 0; round < kPatchRounds && !schedule.stalled(); ++round) {
      if (solver.round(schedule, precision_)) return;
    }
    for (std::size_t i = 0; i < objects.size(); ++i) {
      state_.x.segment(problem_.variable(objects[i], 0), problem_.stride) =
          before.segment(i * problem_.stride, problem_.stride);
    }
    for (std::size_t i = 0; i < contacts.size(); ++i) contacts[i]->multiplier = multipliers[i];
    contacts.clear();
  }

  // Turns a patch's multipliers back into pushes. The border feels a change if it is large enough
  // to matter.
  void hand_back(const std::vector<Contact*>& patch, const std::vector<char>& inside) {
    std::vector<std::pair<int, double>> moves;
    for (Contact* contact : patch) {
      evaluate(
          contact->term, state_, [&, push = contact->push()](int variable, double slope) mutable {
            const double move = problem_.mobility[variable] * (contact->multiplier * slope - *push);
            *push++ = contact->multiplier * slope;
            if (!inside[variable / problem_.stride] &&
                std::abs(move) > precision_ * contact->term.tolerance)
              moves.emplace_back(variable, move);
          });
      contacts_.wake(*contact);
    }
    for (auto [variable, move] : moves)
      state_.x[variable] += move, contacts_.wake_object(variable / problem_.stride);
  }

  bool solve_whole(double rho, int spared = 0) {
    Whole whole(contacts_, true, budget_, context_);
    Schedule schedule{rho, spared};
    bool settled = false;
    for (int round = 0; round < kMostRounds && !schedule.stalled() && !budget_.exhausted();
         ++round) {
      const int missed = whole.admit();
      if (settled && missed == 0) return true;
      if (missed > 0) schedule.residual = kInfinity;
      settled = whole.solver->round(schedule, precision_);
    }
    return false;
  }

  State& state_;
  const Problem& problem_;
  Budget& budget_;
  const Context& context_;
  Contacts contacts_;
  double precision_;
  bool dense_ = false;
};

}  // namespace

bool descend(State& state, From from, const WarmStart* warm, Memory& memory, Budget& budget,
             const Context& context, int spared) {
  Descent descent(state, budget, context);
  if (from == From::start && state.problem.has_groups() && state.problem.size() > kFewToSpread &&
      descent.starts_deep()) {
    state.x = spread(state.problem, state.x, context);
    return descend(state, From::legal, nullptr, memory, budget, context);
  }
  const bool converged = descent.run(from, warm, spared);
  if (converged) memory = descent.memory();
  return converged;
}

double relax(State& state, int patience, Budget& budget, const Context& context) {
  Contacts contacts(state, true, budget, context);
  Whole whole(contacts, false, budget, context);
  double left = kInfinity, best = kInfinity, rho = 3;
  for (int idle = 0; idle < patience && !budget.exhausted(); rho = std::min(2 * rho, 1e5)) {
    const int missed = whole.admit();
    if (left == 0 && missed == 0) return 0;
    left = whole.solver->relax(rho);
    idle = left < 0.9 * best || missed > 0 ? 0 : idle + 1;
    best = missed > 0 ? left : std::min(best, left);
  }
  return std::max(left, std::numeric_limits<double>::min());
}

}  // namespace ontonet
