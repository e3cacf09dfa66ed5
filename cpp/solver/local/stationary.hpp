// The conditions of a local optimum y, with M the weights and S the softness:
//   M·(y − start) = Σ λ·∇f,   and   f + S·λ = bound   for each term that pushes.
#pragma once

#include "model/state.hpp"
#include "solver/proposal.hpp"

namespace ontonet {

// A term that is smooth at a state, and on or near its bound there.
struct Tight {
  Term term;
  double multiplier = 0;
  double side = 1;  // the bound: 1 for the lower, and −1 for the upper
  // It is a `facet` of the term `source` or, for a pair, of the one that its group's rule makes.
  Term source;
  bool paired = false;
  int facet = kNone;
};

// Of each choice, the option that suits the state best counts. Besides the tight ones, it lists
// terms that would be if their objects moved by `reach` times their sizes.
std::vector<Tight> list_tight(const State& state, double reach, const Context& context);

// A term with a kink at its optimum is the largest of some smooth ones: one of those, by number.
std::optional<Term> facet_of(const Term& term, int facet, const State& state);

// M·(y − start), and its like for turns.
Vector cost_gradient(const State& state);

// Solves the problem with the terms made linear at the state, and sets their multipliers. Returns
// the step to its answer; empty if there is none.
Vector find_multipliers(const State& state, std::span<Tight> terms, const Context& context);

}  // namespace ontonet
