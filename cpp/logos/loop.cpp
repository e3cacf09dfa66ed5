#include "logos/loop.hpp"

#include "logos/operators.hpp"
#include "model/order.hpp"
#include "runtime/random.hpp"

namespace ontonet {
namespace {

// The gate calls it a stall when a step gains less than this share of the loss.
constexpr double kStall = 1e-5;
constexpr int kBranches = 2, kBranchSteps = 10;
constexpr double kDiverged = 1e12;  // times the first loss: without the gate, the loop ends there
constexpr double kNudge = 0.5;      // of an object's size

class Loop {
 public:
  Loop(const Task& task, const LogosSettings& settings, int keep_every, const Context& context)
      : task_(task),
        problem_(*task.problem),
        settings_(settings),
        keep_every_(keep_every),
        context_(context),
        scale_(settings.normalise ? Parts(settings.weights / task.counts) : settings.weights),
        state_(problem_, settings.physics_start ? physical_start() : problem_.start),
        energy_(task, context),
        before_(state_.x),
        factors_(Vector::Ones(problem_.size())),
        random_(settings.seed) {}

  LogosRun run() {
    measure();
    record(Decision::proceed);
    Budget clock(context_, std::numeric_limits<std::int64_t>::max());
    for (int branches = 0; steps() < settings_.steps && loss() >= settings_.tolerance &&
                           clock.spend(1 + state_.x.size() / 8);) {
      const double gain = advance();
      if (diverged_) break;
      if (!settings_.gate || gain < 0 || gain > kStall * loss()) continue;
      if (branches++ == kBranches || (parts_.tail<2>() == 0).all() || !branch()) break;
    }
    return finish();
  }

 private:
  int steps() const { return static_cast<int>(run_.trace.size()) - 1; }
  double loss() const { return (scale_ * parts_).sum(); }
  void measure(bool moved = false) {
    state_.refresh(), parts_ = energy_.measure(state_, scale_, moved);
  }
  auto row(Vector& vector, int object) const {
    return vector.segment(object * problem_.stride, problem_.dim);
  }

  // Separated and in bounds: the nearest state that obeys the physical rules.
  Vector physical_start() const {
    Problem physical = problem_;
    std::erase_if(physical.terms, [&](const Term& term) {
      return task_.part_of(term) != 1 || term.kind == Kind::choice ||
             physical.depends_on_turn(term);
    });
    physical.options.clear(), physical.chain.clear();
    for (int object = 0; object < physical.size() && physical.turning(); ++object) {
      physical.bodies[object].turns = false,
      physical.mobility[physical.variable(object, physical.dim)] = 0;
    }
    physical.classify();
    return from_ids(problem_, repair(physical, context_).x);
  }

  // Steps shrink where the graph is dense and grow at its bottlenecks: 1 − strength·tanh(z), where
  // z is a node's curvature in standard deviations from the mean.
  void update_factors() {
    const Graph& graph = task_.graph;
    Vector weights(graph.edges());
    graph.for_each_edge(0, graph.nodes(), [&](int edge, int u, int v) {
      weights[edge] = affinity_weight(affinity(row(state_.x, u), row(state_.x, v)));
    });
    Eigen::ArrayXd z =
        graph.node_means(graph.curvature(settings_.curvature_method, weights, {}, context_));
    z -= z.mean();
    factors_ = 1 - settings_.curvature * (z / (std::sqrt(z.square().mean()) + 1e-9)).tanh();
  }

  // One step, which the gate takes back if the loss rose. Returns what was gained.
  double advance() {
    if (settings_.curvature != 0) update_factors();
    const double earlier = loss(), norm = std::sqrt(energy_.squared_norms.sum());
    const double clip = settings_.clip_gradient && norm > 1 ? 1 / norm : 1;
    before_.swap(state_.x);
    if (settings_.clip_states) state_.x = before_;  // clipping changes even what a step does not
    for (int object = 0; object < problem_.size(); ++object) {
      // The target is v = s − reach·g, for the clipped gradient g.
      const double squared = square(clip) * energy_.squared_norms[object];
      const double reach =
          settings_.target == Target::real ? 1 / energy_.stiffness[object] : settings_.alpha;
      const double size = damping_ * factors_[object];
      const double gain =
          settings_.target == Target::none
              ? -size * reach
              : delta_gain(std::min(size * settings_.beta, 2.0), squared, -reach * squared);
      energy_.move(object, clip * gain, before_, state_.x);
    }
    if (settings_.clip_states) clip_states();
    measure(!settings_.clip_states);
    const double gain = earlier - loss();
    const bool rose = !(gain >= 0);
    diverged_ = !settings_.gate && !(loss() < kDiverged * std::max(run_.trace[0][0], 1.0));
    if ((rose && settings_.gate) || diverged_) state_.x = before_, measure();
    damping_ = rose && settings_.gate ? damping_ / 2 : std::min(1.0, 1.2 * damping_);
    record(rose && settings_.gate ? Decision::shrink : Decision::proceed);
    return rose ? -1 : gain;
  }

  void clip_states() {
    for (int variable = 0; variable < state_.x.size(); ++variable) {
      if (problem_.mobility[variable] > 0 && variable % problem_.stride < problem_.dim)
        state_.x[variable] = std::clamp(state_.x[variable], -1.0, 1.0);
    }
  }

  // Continues from a perturbed copy, and keeps the better of the two. False if there is no room for
  // it.
  bool branch() {
    if (steps() + kBranchSteps + 2 > settings_.steps) return false;
    const Vector trunk = state_.x;
    const double trunk_loss = loss();
    for (int object = 0; object < problem_.size(); ++object) {
      const bool strained = energy_.stiffness[object] > 2 * scale_[0] * task_.anchor[object];
      for (int k = 0; k < problem_.space && strained; ++k) {
        const int variable = problem_.variable(object, k);
        if (problem_.mobility[variable] > 0)
          state_.x[variable] += kNudge * problem_.bodies[object].size * random_.centred();
      }
    }
    jump();
    for (int step = 0; step < kBranchSteps; ++step) advance();
    if (loss() >= trunk_loss) state_.x = trunk, jump();
    return true;
  }

  void jump() {
    before_ = state_.x, damping_ = 1;
    measure();
    record(Decision::branch);
  }

  void record(Decision decision) {
    const Parts weighted = scale_ * parts_;
    run_.trace.push_back({loss(), weighted[0], weighted[1], weighted[2],
                          std::sqrt(energy_.squared_norms.sum()), static_cast<double>(decision)});
    if (keep_every_ == 0 || steps() % keep_every_ != 0) return;
    const Vector x = by_id(problem_, state_.x);
    run_.states.insert(run_.states.end(), x.begin(), x.end());
  }

  LogosRun finish() {
    run_.outcome = judge(problem_, state_.x, {}, context_);
    run_.violation = run_.outcome.max_violation;
    if (settings_.projection && !is_legal(run_.outcome.status)) {
      Problem from_here = problem_;
      from_here.start = state_.x;
      Outcome projected = repair(from_here, context_);
      state_.x = from_ids(problem_, projected.x);
      // The projection's moves count towards the tolerances, as those of an earlier repair do.
      Problem moved = problem_;
      moved.earlier_moves = (state_.x - from_here.start).cwiseAbs();
      run_.outcome = judge(moved, state_.x, {}, context_);
      run_.outcome.methods = projected.methods;
      if (!is_legal(projected.status))  // whether rules can hold does not depend on the start
        run_.outcome.status = projected.status,
        run_.outcome.conflict = std::move(projected.conflict);
      measure();
    }
    run_.parts = parts_ / task_.counts;
    return std::move(run_);
  }

  const Task& task_;
  const Problem& problem_;
  const LogosSettings& settings_;
  int keep_every_;
  const Context& context_;
  Parts scale_, parts_;
  State state_;
  Energy energy_;
  Vector before_, factors_;
  double damping_ = 1;
  bool diverged_ = false;
  Random random_;
  LogosRun run_;
};

}  // namespace

LogosRun run_logos(const Task& task, const LogosSettings& settings, int keep_every,
                   const Context& context) {
  return Loop(task, settings, keep_every, context).run();
}

}  // namespace ontonet
