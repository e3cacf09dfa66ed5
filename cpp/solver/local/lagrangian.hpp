// The augmented Lagrangian. With y = f − λ/ρ and λ̂ = (clamp(y, lower, upper) − y) / (1/ρ +
// softness), each round minimises ½·cost + Σ ½·λ̂²·(1/ρ + softness) , then sets λ ← λ̂. It takes
// L-BFGS steps where bodies come in and out of contact, and otherwise Newton steps.
#pragma once

#include "solver/local/contacts.hpp"
#include "solver/local/hessian.hpp"
#include "solver/local/quasi_newton.hpp"

namespace ontonet {

// The penalty's history, which outlives a change of contacts.
struct Schedule {
  double rho;
  int spared = 0;  // so many of the worst rows neither raise ρ nor keep a round from being the last
  double residual = kInfinity;
  int stalls = 0, rounds = 0;
  double objective = kInfinity;
  bool finishing = false;  // the cost has settled, and only the violation is left to remove

  bool stalled() const { return stalls >= 3; }
};

class Lagrangian {
 public:
  // Only `objects` move. `slots` is scratch: kNone for every object, and left so.
  Lagrangian(State& state, std::vector<Contact*> contacts, std::span<const int> objects,
             std::vector<int>& slots, Budget& budget, const Context& context);

  // One round. True once the contacts hold, and no free move exceeds `precision` default
  // tolerances.
  bool round(Schedule& schedule, double precision);

  // One Gauss-Newton step on the squared violations alone, damped by 1/ρ.
  // Returns their sum after it, or 0 if all are within tolerance.
  double relax(double rho);

 private:
  struct Row {
    Contact* contact;
    int first;
    double freedom;  // aᵀWa: ρ is scaled by it, so that units and weights do not matter
    double shift = 0, stiffness = 0;  // λ/ρ, and 1 / (1/ρ + softness)
    double value = 0, multiplier = 0;
  };

  void begin(double rho);
  double measure(const Vector& at, Vector& gradient);
  void newton_direction(bool convex = false);
  void quasi_newton_direction(bool fresh);
  bool advance();

  State& state_;
  Budget& budget_;
  const Context& context_;
  std::vector<Row> rows_;
  std::vector<Entry> entries_;  // on local variables; those of fixed objects share one last block
  std::vector<int> variables_;  // local to global
  std::vector<std::pair<int, double>> turns_;  // local variable, and its arm
  Vector at_, anchor_, mass_, mobility_, free_, limit_, gradient_, step_, trial_, trial_gradient_;
  QuasiNewton history_;
  Eigen::VectorXf inverse_diagonal_;
  Hessian hessian_;
  double rho_ = 1, value_ = 0, tolerance_ = kInfinity, spread_ = 1;
  double unit_ = 1, mass_unit_ = 1;  // keep L-BFGS within single precision
  bool relaxing_ = false, newton_ = false;
};

}  // namespace ontonet
