#include "solver/lagrangian.hpp"

namespace ontonet {
double knob(const char* n, double d) { return getenv(n) ? atof(getenv(n)) : d; }
namespace {

const int kNewtonSteps = knob("NS", 8);
const double kForcing = knob("FO", 0.1), kInner = knob("IN", 0.3), kGain = knob("GA", 0.25), kGrow=knob("GR",3);
const bool kTrace = getenv("TRACE");
constexpr double kStallingRho = 1e4, kLargestRho = 1e7;

}  // namespace

Lagrangian::Lagrangian(State& state, std::vector<Contact*> contacts, std::span<const int> objects,
                       std::vector<int>& slots, Budget& budget, const Context& context)
    : state_(state), budget_(budget), context_(context) {
  const Problem& problem = state.problem;
  const int stride = problem.stride, count = static_cast<int>(objects.size()) * stride;
  at_ = anchor_ = mobility_ = Vector::Zero(count + stride);
  limit_.setConstant(count + stride, kInfinity);
  variables_.reserve(count);
  for (int object : objects) {
    const Body& body = problem.bodies[object];
    slots[object] = static_cast<int>(variables_.size());
    for (int k = 0; k < stride; ++k) {
      const int local = static_cast<int>(variables_.size()), variable = problem.variable(object, k);
      variables_.push_back(variable);
      at_[local] = state.x[variable], anchor_[local] = problem.start[variable];
      mobility_[local] = problem.mobility[variable];
      // One step may not carry a body through another, nor turn it far.
      if (k < problem.space && problem.spaced()) limit_[local] = 0.5 * body.size;
      if (k == problem.dim && mobility_[local] > 0) turns_.emplace_back(local, body.arm), limit_[local] = 0.7 * body.arm;
    }
  }
  mass_ = (mobility_.array() > 0).select(mobility_.cwiseInverse(), 0);
  spread_ = std::max(1.0, mass_.maxCoeff() * mobility_.maxCoeff());

  rows_.reserve(contacts.size()), entries_.reserve(contacts.size() * 6);
  for (Contact* contact : contacts) {
    Row row{contact, static_cast<int>(entries_.size()), 0};
    double largest = 0, norm = 0;
    row.value = evaluate(contact->term, state, [&](int variable, double slope) {
      const int slot = slots[variable / stride];
      const int local = (slot == kNone ? count : slot) + variable % stride;
      entries_.push_back({local, slope});
      row.freedom += mobility_[local] * square(slope), norm += square(slope);
      largest = std::max(largest, mobility_[local]);
    });
    if (largest == 0) {
      entries_.resize(row.first);
      continue;
    }
    // A gradient may point along a locked axis now, and not later.
    if (contact->term.kind > Kind::plane) row.freedom = std::max(row.freedom, 0.1 * largest * (norm > 0 ? std::min(norm, 1.0) : 1));
    if (row.freedom == 0) row.freedom = largest;
    tolerance_ = std::min<double>(tolerance_, contact->term.tolerance);
    rows_.push_back(row);
  }
  for (int object : objects) slots[object] = kNone;
  budget_.spend(2 * rows_.size());
}

void Lagrangian::place(const Vector& at) {
  for (std::size_t local = 0; local < variables_.size(); ++local) state_.x[variables_[local]] = at[local];
  for (auto [local, arm] : turns_) state_.refresh_turn(variables_[local] / state_.problem.stride);
  if (!state_.problem.shared->callbacks.empty()) call_customs(state_), budget_.spend(1000);
}

void Lagrangian::read_rows() {
  for (Row& row : rows_) {
    row.value = evaluate(row.contact->term, state_, [out = &entries_[row.first]](int, double slope) mutable { out++->coefficient = slope; });
  }
  budget_.spend(rows_.size() * (state_.problem.turning() ? 3 : 1));
}

// At trial_, with the rows as last read.
double Lagrangian::objective() {
  double sum = (trial_ - anchor_).cwiseAbs2().dot(mass_);
  for (auto [local, arm] : turns_) {
    const double turn = trial_[local] - anchor_[local];
    sum += mass_[local] * (square(2 * arm * std::sin(turn / arm / 2)) - square(turn));
  }
  for (Row& row : rows_) {
    const Term& term = row.contact->term;
    const double shifted = row.value - (relaxing_ ? 0 : row.contact->load * row.freedom / rho_);
    const double miss = std::clamp(shifted, term.lower, term.upper) - shifted;
    row.load = miss == 0 ? 0 : miss * stiffness(row);
    sum += row.load * miss;
  }
  return sum / 2;
}

void Lagrangian::find_gradient() {
  gradient_ = mass_.cwiseProduct(at_ - anchor_);
  for (auto [local, arm] : turns_) gradient_[local] = mass_[local] * arm * std::sin((at_[local] - anchor_[local]) / arm);
  for (const Row& row : rows_) {
    if (row.load == 0) continue;
    for (int i = row.first; i < row.first + row.contact->width; ++i) gradient_[entries_[i].variable] -= row.load * entries_[i].coefficient;
  }
}

bool Lagrangian::newton_step(double forcing) {
  hessian_.reset(mass_);
  double worst = 0;
  for (const Row& row : rows_) {
    const Term& term = row.contact->term;
    if (row.load == 0 && term.lower < term.upper) continue;
    worst = std::max(worst, term.excess(row.value));
    const std::span gradient(&entries_[row.first], row.contact->width);
    if (term.kind == Kind::radial && row.value > 0) {
      // The settled multiplier gives a steadier curvature than λ̂ does.
      const double load = term.soft() ? row.load : row.contact->load;
      hessian_.add_distance(gradient, term.second, stiffness(row), relaxing_ ? 0 : -load / row.value);
    } else {
      hessian_.add_row(gradient, stiffness(row));
    }
  }
  const auto work = hessian_.solve(gradient_, forcing, step_);
  budget_.spend(work);
  const double slope = gradient_.dot(step_);
  if (!(slope < 0)) return false;

  double length = 1 / std::max(1.0, (step_.array().abs() / limit_.array().max(worst)).maxCoeff());
  for (int attempt = 0; attempt < 12; ++attempt) {
    place(trial_ = at_ + length * step_);
    read_rows();
    const double value = objective(), gain = value - value_;
    if (gain <= 1e-4 * length * slope + 1e-13 * value_) {
      if (kTrace) printf("    newton work/row %.1f len %.3f tries %d\n", double(work)/rows_.size(), length, attempt);
      at_ = trial_, value_ = value;
      find_gradient();
      return true;
    }
    // The minimum of the parabola through what is known.
    length *= std::clamp(-slope * length / (2 * (gain - slope * length)), 0.1, 0.6);
  }
  place(trial_ = at_);
  read_rows();
  objective();
  return false;
}

bool Lagrangian::round(Schedule& schedule, double precision) {
  if (rows_.empty()) return true;
  rho_ = schedule.rho, trial_ = at_;
  value_ = objective();
  find_gradient();

  double residual = 0, excess = 0, drift = 0;  // as a length; in targets; the largest free move
  bool solved = false;
  for (int step = 0;; ++step) {
    double change = 0;  // of the loads, in the gradient's own norm
    residual = excess = 0;
    for (const Row& row : rows_) {
      const double shift = std::abs(row.load - row.contact->load), miss = shift * row.freedom / rho_;
      change += square(shift) * row.freedom;
      residual = std::max(residual, miss);
      if (miss > excess * row.contact->term.target(context_)) excess = miss / row.contact->term.target(context_);
    }
    drift = gradient_.cwiseProduct(mobility_).lpNorm<Eigen::Infinity>();
    const double steepness = gradient_.cwiseAbs2().dot(mobility_);
    solved = step > 0 && (steepness <= square(kInner) * change || drift <= 0.5 * precision * tolerance_);
    if (solved || step == kNewtonSteps || budget_.exhausted()) break;
    if (!newton_step(kForcing)) {
      solved = true, drift = 0;  // a kink, or rounding: no step does better
      break;
    }
  }
  for (const Row& row : rows_) row.contact->load = row.load;
  context_.report(residual);
  if (kTrace) printf("  round rows %zu rho %.0f residual %.2e drift %.2e solved %d cost %.6f\n", rows_.size(), rho_, residual, drift, solved, (at_-anchor_).cwiseAbs2().dot(mass_));

  const bool stuck = excess > 1 && residual > 0.8 * schedule.residual;
  schedule.stalls = stuck && rho_ >= kStallingRho * spread_ ? schedule.stalls + 1 : 0;
  if (excess > 1 && (solved || stuck) && residual > kGain * schedule.residual) {
    schedule.rho = std::min(rho_ * (stuck && solved ? 10 : kGrow), kLargestRho * spread_);
  }
  schedule.residual = residual;
  return excess <= 1 && drift <= precision * tolerance_;
}

double Lagrangian::relax(double rho) {
  if (rows_.empty()) return 0;
  relaxing_ = true, rho_ = rho * spread_;
  anchor_ = trial_ = at_;
  value_ = objective();
  find_gradient();
  newton_step(kForcing);
  double sum = 0;
  bool holds = true;
  for (const Row& row : rows_) {
    const double excess = std::max(row.contact->term.excess(row.value), 0.0);
    sum += square(excess);
    holds &= excess <= row.contact->term.target(context_);
  }
  return holds ? 0 : sum;
}

}  // namespace ontonet
