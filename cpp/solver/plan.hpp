// Picks the methods for a problem, and has what they propose checked.
#pragma once

#include "proof/verdict.hpp"
#include "solver/proposal.hpp"

namespace ontonet {

// A set of methods, with a bit for each in the order of kMethodNames.
using Methods = unsigned;
inline constexpr const char* kMethodNames[] = {"dense",  "chain", "search", "volume", "forest",
                                               "sparse", "local", "escape", "newton", "places"};

constexpr Methods method_named(std::string_view name) {
  return 1u << (std::ranges::find(kMethodNames, name) - kMethodNames);
}

// The best state so far, and what is proved.
struct Solution {
  Assessment state;
  Proof proof;
  std::vector<Core> suspects;  // if the state is not legal
  Memory memory;
  Methods methods = 0;

  Status status() const { return status_of_moves(state, proof); }
  bool is_settled() const { return status() == Status::optimal || status() == Status::infeasible; }
  // Takes what is better in another solution of the same problem.
  void absorb(Solution other) {
    if (other.state.improves_on(state))
      state = std::move(other.state), memory = std::move(other.memory);
    proof.join(std::move(other.proof));
    methods |= other.methods;
  }
};

// Tries a short search on a small problem, which saves splitting it if that settles it.
Solution try_quickly(const Job& job);
// Looks for more volume than its room can hold.
Proof try_volume(const Job& job);
// Whether solving its clusters apart may be quicker than solving it whole.
bool is_worth_splitting(const Job& job);

// What that method alone makes of the problem, unchecked; nothing if it does not suit it.
Proposal propose(const Job& job, Methods name);
// Runs the plan's methods in turn until the problem is settled.
Solution run_plan(const Job& job);
// Keeps a state, or the local optimum that it leads to, if that is legal and better.
void try_from(const Job& job, const Vector& x, bool descend, Solution& best);
// Takes a legal state to the local optimum beside it, to the last bits, if Newton steps can.
void finish(const Job& job, Solution& solution);

}  // namespace ontonet
