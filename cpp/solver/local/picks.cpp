#include "solver/local/picks.hpp"

namespace ontonet {

int nearest_option(const Term& choice, const State& state) {
  int best = 0;
  double least = kInfinity;
  for (int index = 0; index < choice.second; ++index) {
    const double miss = squared_violation(state.problem.options_of(choice)[index], state);
    if (miss < least) least = miss, best = index;
  }
  return best;
}

void turn_to_obey(const Term& term, State& state) {
  if ((term.kind != Kind::heading && term.kind != Kind::bearing) || !state.problem.turns(term.a))
    return;
  const double value = value_of(term, state), size = state.problem.bodies[term.a].size;
  if (term.excess(value) <= 0) return;
  state.set_yaw(term.a, wanted_yaw(term, state) + std::clamp(value, term.lower, term.upper) / size);
}

void Picks::lock_yaw(int object, State& state) {
  for (std::vector<int> todo{object}; !todo.empty();) {
    const int pinned = todo.back();
    todo.pop_back();
    flat_->mobility[problem_.variable(pinned, problem_.dim)] = 0;
    for (const Term& term : headings_[pinned]) {
      const int other = term.a + term.b - pinned;
      if (flat_->mobility[problem_.variable(other, problem_.dim)] == 0) continue;
      pin(term, other, state);
      todo.push_back(other);
    }
  }
}

void Picks::pick(int index, const Term& term, State& state) {
  if (term.kind == Kind::choice) {
    const bool wanted = index != kNone && wanted_[index] != kNone;
    const int option = wanted ? std::exchange(wanted_[index], kNone) : nearest_option(term, state);
    tried_[term.first + option] = true;
    for (const Term& part : problem_.options_of(term)[option]) pick(kNone, part, state);
    return;
  }
  auto is_free = [&](int object) {
    return object != kNone && problem_.turning() &&
           flat_->mobility[problem_.variable(object, problem_.dim)] > 0;
  };
  if (is_exact_heading(term) && is_free(term.a) != is_free(term.b)) {
    const int object = is_free(term.a) ? term.a : term.b;
    pin(term, object, state);
    lock_yaw(object, state);
  }
  (index == kNone ? flat_->terms.emplace_back() : flat_->terms[index]) = term;
}

const Problem& Picks::flatten(Vector& x) {
  if (!problem_.traits.choices && !problem_.turning()) return problem_;
  if (!flat_) {
    flat_ = problem_;
    flat_->options.clear();
    tried_.resize(problem_.options.size());
    wanted_.assign(problem_.terms.size(), kNone);
    headings_.resize(problem_.size());
    for (const Term& term : problem_.terms) {
      if (is_exact_heading(term) && term.b != kNone)
        headings_[term.a].push_back(term), headings_[term.b].push_back(term);
    }
  }
  flat_->mobility = problem_.mobility;
  flat_->terms.resize(problem_.terms.size());
  State state(problem_, std::move(x));
  // Yaws are settled first, as the other choices depend on them.
  auto stage = [&](const Term& term) {
    if (term.kind != Kind::choice) return 0;
    return std::ranges::count(problem_.options_of(term)[0], Kind::heading, &Term::kind) > 0 ? 1 : 2;
  };
  for (int now = 0; now < 3; ++now) {
    for (int index = 0; index < std::ssize(problem_.terms); ++index) {
      const Term& term = problem_.terms[index];
      if (stage(term) != now) continue;
      // Terms keep their indices: a choice leaves behind a term that always holds.
      if (now > 0) flat_->terms[index] = Term{.a = term.a, .tolerance = term.tolerance};
      pick(index, term, state);
    }
  }
  x = std::move(state.x);
  flat_->classify();
  return *flat_;
}

bool Picks::find_untried(const State& state, const Context& context) {
  bool found = false;
  for (int index = 0; index < std::ssize(problem_.terms); ++index) {
    const Term& term = problem_.terms[index];
    for (int option = 0; term.kind == Kind::choice && option < term.second; ++option) {
      if (tried_[term.first + option]) continue;
      if (squared_violation(problem_.options_of(term)[option], state) >
          square(2 * term.allowed(context)))
        continue;
      wanted_[index] = option, found = true;
    }
  }
  return found;
}

}  // namespace ontonet
