#include "proof/verdict.hpp"

#include "proof/volume.hpp"

namespace ontonet {

Proof::Proof(const Problem& problem, const Evidence& evidence, const Context& context) {
  bound_ = check_arguments(problem, evidence, context, cores);
  if (evidence.crowd && crowding(problem, *evidence.crowd, context) > 1 + 1e-9)
    bound_ = kInfinity, crowd = evidence.crowd;
}

void Proof::join(Proof other) {
  if (other.bound_ > bound_) *this = std::move(other);
}

void Proof::adopt_refutation(const Proof& of_part, std::vector<Core> found) {
  if (!of_part.refutes()) return;
  bound_ = kInfinity;
  std::ranges::move(found, std::back_inserter(cores));
}

void Ledger::record(std::span<const int> objects, const Proof& proof) {
  refuted_ |= proof.refutes();
  for (int object : objects) {
    if (problem_.bodies[object].fixed) continue;
    const int earlier = std::exchange(owners_[object], static_cast<int>(bounds_.size()));
    if (earlier != kNone) bounds_[earlier] = 0;
  }
  bounds_.push_back(proof.bound());
}

Proof Ledger::total() const {
  Proof sum;
  for (double bound : bounds_) sum.bound_ += bound;
  if (refuted_) sum.bound_ = kInfinity;
  return sum;
}

Assessment::Assessment(const Problem& problem, Vector at, const Context& context, NearPairs* near) {
  // A locked variable must not have moved, and every other must be a number.
  const auto& start = problem.start.array();
  if (at.size() != start.size() ||
      !((problem.mobility.array() > 0).select(at.array() * 0, at.array() - start).abs().sum() == 0))
    at = problem.start;
  State state(problem, std::move(at));
  audit = near ? ontonet::audit(state, *near, context)
               : ontonet::audit(state, Scope::everything, context);
  x = std::move(state.x);
  cost = problem.cost_of_moves(x) + audit.penalty;
  // With each coordinate off by δ, Σ weight·move² is off by Σ 2·weight·|move|·δ. So are soft terms.
  const auto pull = (x.array() - start).abs() / problem.mobility.array().max(1e-300);
  rounding = kRounding * (pull * x.array().abs()).sum();
  if (audit.penalty == 0) return;
  const State again(problem, x);
  for (const Term& term : problem.terms) {
    if (!term.soft() || !term.straight()) continue;
    double size = 0;
    const double excess = term.excess(evaluate(term, again, [&](int variable, double slope) {
      size += kRounding * std::abs(slope * x[variable]);
    }));
    if (excess > 0) rounding += std::min(excess, size) * excess / term.softness;
  }
}

Status status_of_moves(const Assessment& state, const Proof& proof) {
  return status_of(state.audit.feasible, state.cost, state.rounding, proof.bound());
}

Verdict decide(const Assessment& state, const Proof& proof) {
  const Audit& found = state.audit;
  const Status status = found.fixed.feasible ? status_of_moves(state, proof) : Status::infeasible;
  const double bound = proof.refutes() ? 0 : std::min(proof.bound(), state.cost);
  return {status, state.cost + found.fixed.penalty,
          status == Status::infeasible ? 0 : bound + found.fixed.penalty,
          std::max(found.worst, found.fixed.worst)};
}

}  // namespace ontonet
