#include "solver/local/lagrangian.hpp"

#include "geometry/pieces.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using namespace options::local;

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
      if (k < problem.space && problem.has_groups()) limit_[local] = 0.5 * body.size;
      if (k == problem.dim && mobility_[local] > 0)
        turns_.emplace_back(local, body.arm), limit_[local] = 0.7 * body.arm;
    }
  }
  mass_ = (mobility_.array() > 0).select(mobility_.cwiseInverse(), 0);
  free_ = (mobility_.array() > 0).cast<double>();
  spread_ = std::max(1.0, mass_.maxCoeff() * mobility_.maxCoeff());

  // Like rows together keep the processor's branches predictable.
  if (contacts.size() > 200)
    std::stable_partition(contacts.begin(), contacts.end(),
                          [](const Contact* c) { return c->term.kind == Kind::radial; });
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
    if (contact->term.kind > Kind::plane)
      row.freedom = std::max(row.freedom, 0.1 * largest * (norm > 0 ? std::min(norm, 1.0) : 1));
    if (row.freedom == 0) row.freedom = largest;
    tolerance_ = std::min<double>(tolerance_, contact->term.tolerance);
    rows_.push_back(row);
  }
  for (int object : objects) slots[object] = kNone;
  budget_.spend(2 * rows_.size());
  newton_ = problem.traits.rigid || !problem.has_groups() ||
            objects.size() <= (problem.traits.balls ? 8 : 100);
  newton_ &= !problem.callbacks;  // only L-BFGS learns their curvature
  unit_ = 1e3 * tolerance_, mass_unit_ = mass_.maxCoeff();
}

void Lagrangian::begin(double rho) {
  for (Row& row : rows_) {
    row.shift = relaxing_ ? 0 : row.contact->multiplier * row.freedom / rho;
    row.stiffness = 1 / (row.freedom / rho + row.contact->term.softness);
  }
  if (rho != rho_) history_.forget();
  rho_ = rho;
  value_ = measure(at_, gradient_);
}

// Moves the state to `at`, and returns the objective there.
double Lagrangian::measure(const Vector& at, Vector& gradient) {
  for (std::size_t local = 0; local < variables_.size(); ++local)
    state_.x[variables_[local]] = at[local];
  gradient = mass_.cwiseProduct(at - anchor_);
  double sum = gradient.dot(at - anchor_);
  for (auto [local, arm] : turns_) {
    state_.refresh_turn(variables_[local] / state_.problem.stride);
    const double turn = at[local] - anchor_[local];
    sum += mass_[local] * (square(2 * arm * std::sin(turn / arm / 2)) - square(turn));
    gradient[local] = mass_[local] * arm * std::sin(turn / arm);
  }
  if (state_.problem.callbacks) call_customs(state_), budget_.spend(1000);

  const std::int64_t before = work_on_pieces();
  double* out = gradient.data();
  for (Row& row : rows_) {
    const Term& term = row.contact->term;
    Entry *first = &entries_[row.first], *last = first;
    row.value = evaluate(term, state_, [&](int, double slope) { last++->coefficient = slope; });
    const double shifted = row.value - row.shift;
    const double miss = std::min(std::max(shifted, term.lower), term.upper) - shifted;
    const double multiplier = row.multiplier = miss * row.stiffness;
    sum += multiplier * miss + 0 * shifted;
    for (; first != last; ++first) out[first->variable] -= multiplier * first->coefficient;
  }
  budget_.spend(work_on_pieces() - before + rows_.size() * (state_.problem.turning() ? 3 : 1) +
                at.size() / 4);
  return sum / 2;
}

// Conjugate gradients stop at a saddle, so one buckling spot would hold up a whole network. With
// `convex`, a distance under pressure bends no more than its objects' own mass can make up for.
void Lagrangian::newton_direction(bool convex) {
  hessian_.reset(mass_);
  for (const Row& row : rows_) {
    const Term& term = row.contact->term;
    if (row.multiplier == 0 && term.lower < term.upper) continue;
    const std::span gradient(&entries_[row.first], row.contact->width);
    if (term.kind == Kind::radial && row.value > 0) {
      // The settled multiplier gives a steadier curvature than λ̂ does.
      const double multiplier = term.soft() ? row.multiplier : row.contact->multiplier;
      const double least = convex ? -0.4 / row.freedom : -kInfinity;
      hessian_.add_distance(gradient, term.second, row.stiffness,
                            relaxing_ ? 0 : std::max(-multiplier / row.value, least));
    } else {
      hessian_.add_row(gradient, row.stiffness);
    }
  }
  budget_.spend(hessian_.solve(gradient_, kForcing, step_));
}

void Lagrangian::quasi_newton_direction(bool fresh) {
  if (fresh) {
    Vector diagonal = mass_;
    for (const Row& row : rows_) {
      const std::span gradient(&entries_[row.first], row.contact->width);
      double norm = 0;
      for (const Entry& entry : gradient) norm += square(entry.coefficient);
      // Spread over the row's variables, and counted in part even if idle, as contacts come and go.
      for (const Entry& entry : gradient)
        diagonal[entry.variable] +=
            (row.multiplier != 0 ? 1 : 0.5) * row.stiffness * norm / gradient.size();
    }
    inverse_diagonal_ = (mass_.array() > 0).select(mass_unit_ / diagonal.array(), 0).cast<float>();
  }
  const auto free_gradient = gradient_.cwiseProduct(free_) * (1 / (unit_ * mass_unit_));
  step_ = unit_ * history_.direction(free_gradient, inverse_diagonal_).cast<double>();
}

// A backtracking line search along step_. False if nothing is gained.
bool Lagrangian::advance() {
  const double slope = gradient_.dot(step_);
  if (!(slope < 0)) return false;
  double length = 1;
  if ((step_.cwiseAbs() - limit_).maxCoeff() > 0) {
    double worst = 0;
    for (const Row& row : rows_) worst = std::max(worst, row.contact->term.excess(row.value));
    length /= std::max(1.0, (step_.array().abs() / limit_.array().max(worst)).maxCoeff());
  }
  for (int attempt = 0; attempt < 12; ++attempt) {
    trial_ = at_ + length * step_;
    const double value = measure(trial_, trial_gradient_), gain = value - value_;
    if (gain <= 1e-4 * length * slope + 1e-13 * value_) {
      at_.swap(trial_), gradient_.swap(trial_gradient_), value_ = value;
      return true;
    }
    if (!std::isfinite(gain)) {  // outside a function's domain
      length /= 4;
      continue;
    }
    // The minimum of the parabola through what is known.
    length *= std::clamp(-slope * length / (2 * (gain - slope * length)), 0.1, 0.6);
  }
  measure(at_, gradient_);
  return false;
}

bool Lagrangian::round(Schedule& schedule, double precision) {
  if (rows_.empty()) return true;
  begin(schedule.rho);
  const int most = newton_ ? kNewtonSteps : kQuasiNewtonSteps;
  double drift = 0;  // the largest move that the gradient asks for
  bool solved = false;
  for (int step = 0; !solved && step < most && !budget_.exhausted(); ++step) {
    newton_ ? newton_direction(schedule.spared > 0) : quasi_newton_direction(step == 0);
    if (!advance()) {
      solved = true, drift = 0;  // a kink, or rounding: no step does better
      history_.forget();
      break;
    }
    if (!newton_)
      history_.remember(
          (at_ - trial_) * (1 / unit_),
          (gradient_ - trial_gradient_).cwiseProduct(free_) * (1 / (unit_ * mass_unit_)));
    if (!newton_ && step % 4 != 3) continue;
    // Solving much beyond the error that the multipliers still have is wasted.
    double change = 0;
    for (const Row& row : rows_)
      change += square(row.multiplier - row.shift * rho_ / row.freedom) * row.freedom;
    drift = gradient_.cwiseProduct(mobility_).lpNorm<Eigen::Infinity>();
    solved = gradient_.cwiseAbs2().dot(mobility_) <= square(kInnerShare) * change ||
             drift <= 0.5 * precision * tolerance_;
  }

  double residual = 0;
  std::vector<double> misses;
  int unmet = 0;
  for (const Row& row : rows_) {
    const double miss =
        std::abs(row.multiplier - std::exchange(row.contact->multiplier, row.multiplier)) *
        row.freedom / rho_;
    residual = std::max(residual, miss);
    unmet += !(miss <= row.contact->term.target(context_));
    if (schedule.spared > 0 && miss >= 0) misses.push_back(miss);
  }
  context_.report(residual);
  // Stiff rounds are dear, so they spare more.
  const bool holds = unmet <= schedule.spared * (rho_ > kStallingRho ? 4 : 1);
  if (std::ssize(misses) > schedule.spared) {
    std::ranges::nth_element(misses, misses.begin() + schedule.spared, std::greater{});
    residual = misses[schedule.spared];
  }

  const bool stuck = !holds && residual > 0.8 * schedule.residual;
  schedule.stalls = stuck && rho_ >= kStallingRho * spread_ ? schedule.stalls + 1 : 0;
  // A curved problem creeps past saddles for long, and a stiff penalty would stop it early. So ρ
  // stays low while the objective still changes, and after that only the violation matters.
  const bool convex = precision == kConvexPrecision;
  const double change = std::abs(std::exchange(schedule.objective, value_) - value_);
  const double settled = rows_.size() < kManyRows ? kSettledAmongFew : kSettledAmongMany;
  schedule.finishing |=
      !convex && (change <= settled * value_ || ++schedule.rounds > kOptimisingRounds);
  if (!holds && (solved || stuck) && residual > 0.1 * schedule.residual) {
    const bool far = residual > 1e5 * tolerance_;  // a tenth of a body
    const double ceiling = far || convex || schedule.finishing || (stuck && newton_)
                               ? kLargestRho
                               : (newton_ ? kNewtonRho : kContactRho);
    schedule.rho = std::max(rho_, std::min(rho_ * (newton_ ? 10 : 3), ceiling * spread_));
  }
  schedule.residual = residual;
  return holds && (drift <= precision * tolerance_ || schedule.finishing) && !budget_.exhausted();
}

double Lagrangian::relax(double rho) {
  if (rows_.empty()) return 0;
  relaxing_ = true;
  anchor_ = at_;
  begin(rho * spread_);
  newton_direction();
  advance();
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
