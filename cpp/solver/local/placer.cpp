// For each yaw and height that is worth trying, Places lists the candidates in plan. A candidate is
// judged by the terms themselves, and each term that it breaks gives Places its border.
#include "solver/local/placer.hpp"

#include "model/shapes.hpp"
#include "model/tolerance.hpp"
#include "solver/options.hpp"

namespace ontonet {

using options::places::kMostHeights, options::places::kMostTangents;

Placer::Placer(State& state, const Context& context)
    : state_(state),
      problem_(state.problem),
      context_(context),
      terms_(problem_.size(),
             [&](auto&& add) {
               std::vector<int> last(problem_.size(), kNone);
               for (int index = 0; index < std::ssize(problem_.terms); ++index) {
                 problem_.for_each_object(problem_.terms[index], [&](int object) {
                   if (std::exchange(last[object], index) != index) add(object, index);
                 });
               }
             }),
      presence_(problem_.size(), Presence::standing) {
  if (!problem_.has_groups()) return;
  Vec3 cell;
  for (int k = 0; k < 3; ++k) {
    std::vector<double> sides;
    for (int object = 0; object < problem_.size(); object += 1 + problem_.size() / 256) {
      const Bounds box = state_.box_at(object, Vec3::Zero(), 0);
      if (box.upper[k] > 0 && !problem_.bodies[object].obstacle) sides.push_back(2 * box.upper[k]);
    }
    std::ranges::sort(sides);
    cell[k] = sides.empty() || k >= problem_.space ? kInfinity : 2 * sides[sides.size() * 3 / 4];
  }
  grid_.emplace(cell, problem_.size());
  for (int object = 0; object < problem_.size(); ++object) put_down(object);
}

double Placer::share_of_work() const {
  return context_.effort * (problem_.traits.shapes ? options::places::kWorkOfShapes : 1);
}

void Placer::put_down(int object) {
  presence_[object] = Presence::standing;
  if (grid_ && !problem_.bodies[object].obstacle)
    grid_->enter(object, state_.box_at(object, state_.centre(object), 0));
}

bool Placer::can_place(int object) const {
  return !problem_.bodies[object].fixed && std::ranges::none_of(terms_[object], [&](int index) {
    const Kind kind = problem_.terms[index].kind;
    return problem_.callbacks && (kind == Kind::custom || kind == Kind::choice);
  });
}

bool Placer::is_suspended(const Term& term, int object) const {
  bool suspended = false;
  problem_.for_each_object(term, [&](int other) {
    suspended |= other != object && presence_[other] == Presence::lifted;
  });
  return suspended;
}

double Placer::cost_of_move(int object) const {
  double cost = 0;
  for (int variable = problem_.variable(object, 0), k = 0; k < problem_.dim; ++k, ++variable) {
    if (problem_.mobility[variable] > 0)
      cost += square(state_.x[variable] - problem_.start[variable]) / problem_.mobility[variable];
  }
  if (problem_.turns(object) && problem_.bodies[object].box)
    cost += problem_.cost_of_turn(object, state_.x[problem_.variable(object, problem_.dim)]);
  return cost;
}

double Placer::cost_of(int object) { return measure(object, false); }

double Placer::measure(int object, bool tracing) {
  double cost = cost_of_move(object);
  // Returns whether the term rules the pose out.
  auto judge = [&](const Term& term, std::uint64_t key) {
    work_ += term.kind == Kind::choice ? 5 : 1;
    if (term.soft()) {
      const double penalty = squared_violation(term, state_) / term.softness;
      if (penalty > 0 && tracing) trace(term, key, object);
      return cost += penalty, false;
    }
    if (term.kind == Kind::shapes && term.lower > -kInfinity ? is_clear(term, state_, context_, 1)
                                                             : holds(term, state_, context_))
      return false;
    if (problem_.is_constant(term)) return false;
    const std::size_t before = traced_.size();
    if (tracing) trace(term, key, object);
    if (traced_.size() > before) blockers.push_back(term);
    return cost = kInfinity, true;
  };
  for (int dear = 0; dear <= problem_.traits.shapes; ++dear) {  // the cheap terms first
    for (int index : terms_[object]) {
      const Term& term = problem_.terms[index];
      if ((term.kind == Kind::shapes) == dear && !is_suspended(term, object) &&
          judge(term, reinterpret_cast<std::uintptr_t>(&term)))
        return cost;
    }
  }
  find_near(object, state_.centre(object), 0, [&](int other) {
    problem_.for_each_pair_term(std::min(object, other), std::max(object, other), [&](Term term) {
      // One term serves for both corners. A key that is odd is no term's address.
      if (std::exchange(term.corner_a, 0) >= 0 && cost < kInfinity)
        judge(term, (static_cast<std::uint64_t>(term.rule) << 32 | other) << 1 | 1);
    });
    return cost == kInfinity;
  });
  return cost;
}

// ---- Borders ----

bool Placer::is_new(std::uint64_t key, int variant) {
  const auto at = std::ranges::lower_bound(traced_, std::pair(key, variant));
  if (at != traced_.end() && *at == std::pair(key, variant)) return false;
  return traced_.emplace(at, key, variant), true;
}

void Placer::add_height(double height) {
  if (std::isfinite(height) && !std::ranges::count(heights_, height)) heights_.push_back(height);
}

void Placer::trace(const Term& term, std::uint64_t key, int object) {
  if (term.kind == Kind::choice) {
    is_new(key, 0);
    for (const auto& option : problem_.options_of(term)) {
      for (const Term& part : option) {
        if (!holds(part, state_, context_))
          trace(part, reinterpret_cast<std::uintptr_t>(&part), object);
      }
    }
    return;
  }
  const bool paired =
      term.kind == Kind::apart || term.kind == Kind::gap || term.kind == Kind::shapes;
  if (paired) {
    const bool near = term.upper == kInfinity || value_of(term, state_) < term.lower;
    if (term.a == object || term.b == object)
      trace_bodies(term, key, near ? term.lower : term.upper, object);
    return;
  }
  const bool low = value_of(term, state_) < term.lower;
  const double bound = low ? term.lower : term.upper;
  if (term.kind == Kind::radial && term.b != kNone && term.first == 0 && term.second > 1) {
    if ((term.a != object && term.b != object) || !is_new(key, low)) return;
    const int other = term.a + term.b - object;
    const Vec3 offset = state_.centre(other) - state_.centre(object);
    const double beyond = square(value_of(term, state_)) - offset.head<2>().squaredNorm();
    places_.add_circle(state_.centre(other).head<2>() - origin_, std::sqrt(square(bound) - beyond));
    return;
  }
  const bool exact = term.straight() || term.kind == Kind::heading || term.kind == Kind::never;
  thorough &= exact;
  for (int tangent = 0; tangent < (exact ? 1 : kMostTangents); ++tangent) {
    if (is_new(key, 2 * tangent + low)) return trace_tangent(term, bound, object);
  }
}

void Placer::trace_bodies(const Term& term, std::uint64_t key, double bound, int object) {
  const Pieces pieces = pieces_of(term, state_);
  PiecePair which;
  if (term.kind == Kind::shapes) {
    const double enough = bound == term.lower ? bound - slack_of(term, state_) : -kInfinity;
    which = pieces.nearest(kInfinity, enough).pieces.value_or(which);
  }
  if (!is_new(key ^ static_cast<std::uint64_t>(which.a) << 48, 2 * which.b + (bound == term.lower)))
    return;
  Meeting meeting = pieces.meeting(which);
  if (term.b == object) meeting.mirror();
  meeting.trace(bound, term.kind == Kind::apart, origin_ - state_.centre(object).head<2>(), 0,
                places_);
  for (double rise : meeting.levels(bound)) add_height(state_.centre(object).z() + rise);
  work_ += 8;
}

void Placer::trace_tangent(const Term& term, double bound, int object) {
  Vec3 normal = Vec3::Zero();
  const double miss = bound - evaluate(term, state_, [&](int variable, double slope) {
                        const int k = variable - problem_.variable(object, 0);
                        if (k >= 0 && k < std::min(problem_.space, 3)) normal[k] += slope;
                      });
  const Vec3 centre = state_.centre(object);
  if (normal.head<2>().isZero(0)) return add_height(centre.z() + miss / normal.z());
  places_.add_line(normal.head<2>(), miss + normal.head<2>().dot(centre.head<2>() - origin_));
}

// ---- The search ----

double Placer::place(int object, double ceiling, double most_work) {
  const int first = problem_.variable(object, 0), plan = std::min(problem_.space, 2);
  const Body& body = problem_.bodies[object];
  auto pose = state_.x.segment(first, problem_.stride);
  const auto start = problem_.start.segment(first, problem_.stride);
  const auto mobility = problem_.mobility.segment(first, problem_.stride);
  const bool rises = problem_.space > 2 && mobility[2] > 0;
  const unsigned locked = problem_.locked_axes(object, object) | (plan == 1 ? 2 : 0);
  Vector best = pose;
  double least = kInfinity;
  origin_ = {start[0], plan > 1 ? start[1] : 0};
  blockers.clear();
  thorough = !body.turns && !rises && problem_.dim <= 3 && problem_.dim == problem_.space;
  most_work += work();

  auto search_plan = [&] {
    pose.head(plan) = start.head(plan);
    const double spent = cost_of_move(object);
    auto reach = [&] { return std::sqrt((ceiling - spent) * mobility.head(plan).maxCoeff()); };
    if (spent >= ceiling) return;
    places_.reset(locked % 4 == 3 ? 0 : reach(), locked), traced_.clear();
    while (const auto place = places_.next()) {
      if (work() > most_work) return void(thorough = false);
      pose.head(plan) = (origin_ + place->at).head(plan);
      const double cost = measure(object, true);
      if (cost < ceiling) least = ceiling = cost, best = pose, places_.limit = reach();
    }
  };
  const double yaw = state_.yaw(object), height = state_.centre(object).z();
  for (int turn = -1; turn < (body.turns ? 4 : 0); ++turn) {
    if (turn >= 0 && std::abs(wrap(body.yaw + turn * kPi / 2 - yaw)) < 1e-9) continue;
    if (turn >= 0) state_.set_yaw(object, body.yaw + turn * kPi / 2);
    heights_.assign(1, height);
    if (rises) add_height(start[2]);
    for (std::size_t k = 0; k < (rises ? std::min(heights_.size(), kMostHeights) : 1); ++k) {
      if (rises) {
        std::ranges::sort(heights_.begin() + k + (k == 0), heights_.end(), {},
                          [&](double z) { return std::abs(z - start[2]); });
        pose[2] = heights_[k];
      }
      search_plan();
    }
  }
  pose = best;
  if (body.turns) state_.refresh_turn(object);
  return least;
}

}  // namespace ontonet
