// The only code that gives a status. Methods propose a state and evidence; this checks the state
// against every term, and the evidence against the terms that it names.
#pragma once

#include "proof/branches.hpp"
#include "proof/legality.hpp"
#include "proof/status.hpp"

namespace ontonet {

// What has been proved about a problem. Only checked evidence can raise it above nothing.
class Proof {
 public:
  Proof() = default;
  Proof(const Problem& problem, const Evidence& evidence, const Context& context);

  // Keeps the stronger of two proofs about one problem.
  void join(Proof other);
  // Takes over a refutation of a problem whose hard terms are among this one's. `cores` are its
  // cores, in this problem's numbering.
  void adopt_refutation(const Proof& of_part, std::vector<Core> cores);

  // Takes over the bound of a problem that is this one without its soft terms.
  void adopt_bound(const Proof& of_hard_terms) { bound_ = std::max(bound_, of_hard_terms.bound_); }

  // No legal state costs less, not counting the terms that nothing can change.
  double bound() const { return bound_; }
  bool refutes() const { return bound_ == kInfinity; }

  // Why it refutes, if it does.
  std::vector<Core> cores;
  std::optional<Crowd> crowd;

 private:
  friend class Ledger;
  double bound_ = 0;
};

// Adds up the bounds of parts of a problem. That is valid while they share no movable object, so
// a part voids each earlier one that it meets.
class Ledger {
 public:
  explicit Ledger(const Problem& problem) : problem_(problem), owners_(problem.size(), kNone) {}

  void record(std::span<const int> objects, const Proof& proof);
  Proof total() const;

 private:
  const Problem& problem_;
  std::vector<int> owners_;  // by object
  std::vector<double> bounds_;
  bool refuted_ = false;
};

// A state, with all that was measured on it.
struct Assessment {
  Assessment() { audit.feasible = false; }
  // `near` is a list of pairs that may save the search for them.
  Assessment(const Problem& problem, Vector state, const Context& context,
             NearPairs* near = nullptr);

  // It is legal, and the other is not, or costs more.
  bool improves_on(const Assessment& other) const {
    return audit.feasible && !(other.audit.feasible && other.cost <= cost);
  }

  Vector x;
  Audit audit;
  double cost = kInfinity;  // not counting the terms that nothing can change
  double rounding = 0;      // of that
};

// The status as far as moves can decide it.
Status status_of_moves(const Assessment& state, const Proof& proof);

struct Verdict {
  Status status = Status::unknown;
  double cost = 0, lower_bound = 0, max_violation = 0;
};

Verdict decide(const Assessment& state, const Proof& proof);

}  // namespace ontonet
