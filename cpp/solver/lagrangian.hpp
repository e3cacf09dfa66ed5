// The augmented Lagrangian. With y = f − λ/ρ and λ̂ = (clamp(y, lower, upper) − y) / (1/ρ + softness),
// each round minimises ½·cost + Σ ½·λ̂²·(1/ρ + softness) by Newton steps, then sets λ ← λ̂.
#pragma once

#include "solver/contacts.hpp"
#include "solver/hessian.hpp"

namespace ontonet {

// The penalty's history, which outlives a change of contacts.
struct Schedule {
  double rho;
  double residual = kInfinity;
  int stalls = 0;

  bool stalled() const { return stalls >= 3; }
};

class Lagrangian {
 public:
  // Only `objects` move. `slots` is scratch: kNone for every object, and left so.
  Lagrangian(State& state, std::vector<Contact*> contacts, std::span<const int> objects,
             std::vector<int>& slots, Budget& budget, const Context& context);

  // One round. True once the contacts hold, and no free move exceeds `precision` default tolerances.
  bool round(Schedule& schedule, double precision);

  // One Gauss-Newton step on the squared violations alone, damped by 1/ρ.
  // Returns their sum after it, or 0 if all are within tolerance.
  double relax(double rho);

 private:
  struct Row {
    Contact* contact;
    int first;
    double freedom;  // aᵀWa: ρ is scaled by it, so that units and weights do not matter
    double value = 0, load = 0;
  };

  double stiffness(const Row& row) const { return 1 / (row.freedom / rho_ + (relaxing_ ? 0 : row.contact->term.softness)); }
  void read_rows();
  double objective();
  void find_gradient();
  bool newton_step(double forcing);
  void place(const Vector& at);

  State& state_;
  Budget& budget_;
  const Context& context_;
  std::vector<Row> rows_;
  std::vector<Entry> entries_;  // on local variables; those of fixed objects share one last block
  std::vector<int> variables_;  // local to global
  std::vector<std::pair<int, double>> turns_;  // local variable, and its arm
  Vector at_, anchor_, mass_, mobility_, limit_, gradient_, step_, trial_;
  Hessian hessian_;
  double rho_ = 1, value_ = 0, tolerance_ = kInfinity, spread_ = 1;
  bool relaxing_ = false;
};

}  // namespace ontonet
