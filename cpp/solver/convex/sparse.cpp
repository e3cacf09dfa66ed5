// Straight terms take one solve. A curved one enters by its tangents, which it never crosses, so
// every solve gives a true bound; springs across the newest tangent give it its curvature, which
// makes each further solve a Newton step.
#include "solver/convex/sparse.hpp"

#include "model/bends.hpp"
#include "model/tolerance.hpp"
#include "solver/convex/linearisation.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using namespace options::sparse;

class Tangents {
 public:
  Tangents(const Job& job, bool weighted)
      : job_(job), problem_(job.problem), weighted_(weighted), state_(problem_, problem_.start) {
    for (int index = 0; index < std::ssize(problem_.terms); ++index) {
      const Term& term = problem_.terms[index];
      if (term.round() && term.upper < kInfinity && counts(term)) curves_.push_back({index});
    }
  }

  Proposal run() {
    const auto size = static_cast<double>(problem_.terms.size() + problem_.entries.size());
    Budget budget(
        job_.context,
        job_.context.work(curves_.empty() ? kInfinity : kCurvedWork + kCurvedWorkEach * size));
    Proposal proposal;
    for (int round = 0; round < kMostTangentRounds && !budget.exhausted(); ++round) {
      if (!add_tangents() && round > 0) break;
      auto [found, ray, x, multipliers] = linearise().solve(budget);
      if (!found && !ray) break;
      weigh_tangents(multipliers);
      proposal.evidence.multipliers = std::move(multipliers);
      if ((refuted_ = ray)) break;
      before_ = std::exchange(state_.x, std::move(x));
    }
    proposal.evidence.cuts = std::move(cuts_);
    proposal.evidence.conclude(refuted_);
    if (before_.size() && !refuted_) proposal.x = std::move(state_.x);
    return proposal;
  }

 private:
  struct Tangent {
    int cut;
    Vector normal;
    int idle = 0;  // rounds without a multiplier
  };
  struct Curve {
    int index;
    double multiplier = 0;
    std::vector<Tangent> tangents = {};
  };

  bool counts(const Term& term) const {
    return !problem_.is_constant(term) && !problem_.depends_on_turn(term) &&
           (weighted_ || !term.soft());
  }

  // Adds one at the state to each curve that pushes or is broken. False if all have settled.
  bool add_tangents() {
    bool unsettled = false;
    std::vector<double> slopes;
    for (auto& [index, multiplier, tangents] : curves_) {
      const Term& term = problem_.terms[index];
      const double excess = value_of(term, state_) - term.upper - term.softness * multiplier;
      const double slack = kSettledShare * term.allowed(job_.context);
      if (multiplier == 0 && excess <= slack) continue;
      Tangent tangent{static_cast<int>(cuts_.size()), {}};
      double moved = 0, rounding = 0;
      slopes.clear();
      evaluate(term, state_, [&](int variable, double slope) {
        cuts_.push_back(state_.x[variable]), slopes.push_back(slope);
        if (before_.size())
          moved = std::max(moved, std::abs(state_.x[variable] - before_[variable]));
        rounding += kRounding * std::abs(state_.x[variable]) / 4;
      });
      unsettled |= excess > slack + rounding || moved > term.tolerance + rounding;
      tangent.normal = Vector::Map(slopes.data(), std::ssize(slopes)).normalized();
      std::erase_if(tangents, [&](const Tangent& old) {
        return old.idle > kIdleRounds || (old.normal - tangent.normal).norm() < kSameTangent;
      });
      tangents.push_back(std::move(tangent));
    }
    return unsettled;
  }

  Linearisation linearise() {
    Linearisation rows(job_, weighted_);
    State at(problem_, problem_.start);
    for (int index = 0; index < std::ssize(problem_.terms); ++index) {
      const Term& term = problem_.terms[index];
      if (term.straight() && counts(term)) rows.add(term, at, {0, index});
    }
    std::vector<int> variables;
    for (const auto& [index, multiplier, tangents] : curves_) {
      const Term& term = problem_.terms[index];
      const int slack = term.soft() && !tangents.empty() ? rows.add_slack(term.softness) : kNone;
      variables.clear();
      evaluate(term, at, [&](int variable, double) { variables.push_back(variable); });
      for (const Tangent& tangent : tangents) {
        at.x(variables) = Vector::Map(&cuts_[tangent.cut], std::ssize(variables));
        rows.add(term, at, {0, index, tangent.cut}, slack);
      }
      if (multiplier == 0) continue;
      for_each_bend(term, state_, [&](std::span<const Entry> across, double curvature) {
        rows.add_spring(across, state_.x, multiplier * curvature);
      });
    }
    return rows;
  }

  void weigh_tangents(std::span<const Multiplier> multipliers) {
    for (Curve& curve : curves_) {
      curve.multiplier = 0;
      for (Tangent& tangent : curve.tangents) ++tangent.idle;
    }
    for (const auto& [value, slot, cut] : multipliers) {
      if (cut == kNone) continue;
      Curve& curve = *std::ranges::lower_bound(curves_, slot, {}, &Curve::index);
      curve.multiplier -= value;
      std::ranges::find(curve.tangents, cut, &Tangent::cut)->idle = 0;
    }
  }

  const Job& job_;
  const Problem& problem_;
  bool weighted_, refuted_ = false;
  State state_;
  Vector before_;  // the state of the round before
  std::vector<Curve> curves_;
  std::vector<double> cuts_;
};

}  // namespace

Proposal solve_sparse(const Job& job) { return Tangents(job, true).run(); }

Proposal solve_sparse_unweighted(const Job& job) { return Tangents(job, false).run(); }

}  // namespace ontonet
