#include "solver/convex/linearisation.hpp"

#include "model/tolerance.hpp"
#include "solver/convex/polyhedron.hpp"
#include "solver/options.hpp"

namespace ontonet {

using namespace options::sparse;

// A polyhedron whose z is move / (unit·√mobility), on the variables that the rows touch.
struct Linearisation::Scaled {
  Polyhedron set;
  std::vector<int> variables;  // by column
  Array norms;                 // by row
  double unit = 0;
};

Linearisation::Linearisation(const Job& job, bool weighted)
    : problem_(job.problem), job_(job), limits_(problem_.start.size()) {
  roots_.reserve(problem_.start.size());
  for (double mobility : problem_.mobility)
    roots_.push_back(weighted ? std::sqrt(mobility) : mobility > 0);
  for (int object = 0; object < problem_.size() && problem_.turning(); ++object)
    roots_[problem_.variable(object, problem_.dim)] = 0;
  const std::size_t entries = problem_.entries.size() + 2 * problem_.terms.size();
  rows_.reserve(problem_.terms.size()), variables_.reserve(entries), slopes_.reserve(entries);
}

int Linearisation::add_slack(double softness) {
  roots_.push_back(std::sqrt(softness)), limits_.emplace_back();
  return static_cast<int>(roots_.size()) - 1;
}

void Linearisation::add(const Term& term, const State& state, Multiplier name, int slack) {
  double shift = 0;
  const double value = evaluate(term, state, [&](int variable, double slope) {
    shift += slope * (problem_.start[variable] - state.x[variable]);
    if (slope != 0 && roots_[variable] > 0)
      variables_.push_back(variable), slopes_.push_back(slope);
  });
  // The row's value at the start.
  const long double sum = term.kind == Kind::linear
                              ? precise_value(problem_.entries_of(term), problem_.start)
                              : static_cast<long double>(value) + shift;
  if (slack != kNone) variables_.push_back(slack), slopes_.push_back(-1);
  const double lower = term.straight() ? static_cast<double>(term.lower - sum) : -kInfinity;
  if (std::ssize(variables_) == starts_.back() && !term.soft()) {
    name.value = value < term.lower ? 1 : -1;
    if ((term.straight() || name.value < 0) && !holds(term, state, job_.context))
      impossible_ = name;
    return;
  }
  name.value = 1;
  close_row({lower, static_cast<double>(term.upper - sum), slack == kNone ? term.softness : 0,
             term.straight() ? 0.9 * term.allowed(job_.context) : 0,
             term.straight() ? 0.5 * share_of_move(term, job_.context) : kShareOfMove, name});
}

void Linearisation::add_spring(std::span<const Entry> entries, const Vector& at, double stiffness) {
  double rest = 0;
  for (const auto& [variable, slope] : entries) {
    if (slope == 0 || roots_[variable] == 0) continue;
    variables_.push_back(variable), slopes_.push_back(slope);
    rest += slope * (at[variable] - problem_.start[variable]);
  }
  close_row({rest, rest, 1 / stiffness, 0, 0, {0, kNone}});
}

void Linearisation::close_row(Row row) {
  if (std::ssize(variables_) != starts_.back() + 1 || row.softness > 0) {
    return rows_.push_back(row), starts_.push_back(static_cast<int>(variables_.size()));
  }
  Limit& limit = limits_[variables_.back()];
  const double slope = slopes_.back();
  variables_.pop_back(), slopes_.pop_back();
  row.name.value /= slope, row.tolerance /= std::abs(slope);
  const auto [least, most] = std::minmax({row.lower / slope, row.upper / slope});
  const int index = static_cast<int>(limit_rows_.size());
  if (least > limit.move[0]) limit.move[0] = least, limit.row[0] = index;
  if (most < limit.move[1]) limit.move[1] = most, limit.row[1] = index;
  limit_rows_.push_back(row);
}

// Limits that cross within their tolerances meet between them. False if some cross further.
bool Linearisation::reconcile_limits(Solution& solution) {
  for (int variable = 0; variable < problem_.start.size(); ++variable) {
    auto& [move, row] = limits_[variable];
    if (move[0] <= move[1]) continue;
    const Row &low = limit_rows_[row[0]], &high = limit_rows_[row[1]];
    const double rounding =
        kRounding * (std::abs(problem_.start[variable] + move[0]) + std::abs(move[0])) + 1e-300;
    const double below = std::max(low.tolerance, rounding),
                 above = std::max(high.tolerance, rounding);
    if (move[0] - move[1] > below + above) {
      solution.multipliers = {low.name, high.name};
      solution.multipliers[1].value *= -1;
      return false;
    }
    move[0] = move[1] += (move[0] - move[1]) * above / (below + above);
  }
  return true;
}

Linearisation::Scaled Linearisation::scale() const {
  Scaled scaled;
  auto& [set, variables, norms, unit] = scaled;
  std::vector<int> columns(roots_.size(), kNone);
  for (int variable : variables_) columns[variable] = 0;
  for (int variable = 0; variable < std::ssize(roots_); ++variable) {
    if (columns[variable] == kNone) continue;
    columns[variable] = static_cast<int>(variables.size()), variables.push_back(variable);
  }
  const auto height = std::ssize(rows_), width = std::ssize(variables);
  set.rows.resize(height, width), set.rows.resizeNonZeros(std::ssize(variables_));
  std::ranges::copy(starts_, set.rows.outerIndexPtr());
  for (Array* array : {&set.lower, &set.upper, &set.softness, &set.tolerance, &set.share, &norms})
    array->resize(height);
  for (int index = 0; index < height; ++index) {
    const Row& row = rows_[index];
    double squared = row.softness;
    for (int at = starts_[index]; at < starts_[index + 1]; ++at)
      squared += square(slopes_[at] * roots_[variables_[at]]);
    const double norm = norms[index] = std::sqrt(squared), inverse = 1 / norm;
    for (int at = starts_[index]; at < starts_[index + 1]; ++at) {
      set.rows.innerIndexPtr()[at] = columns[variables_[at]];
      set.rows.valuePtr()[at] = slopes_[at] * roots_[variables_[at]] * inverse;
    }
    set.lower[index] = row.lower * inverse, set.upper[index] = row.upper * inverse;
    set.softness[index] = row.softness / squared;
    set.tolerance[index] = row.tolerance * inverse, set.share[index] = row.share;
    unit = std::max({unit, set.lower[index], -set.upper[index]});
  }
  for (Array* array : {&set.least, &set.most, &set.rounding}) array->resize(width);
  for (int column = 0; column < width; ++column) {
    const int variable = variables[column];
    const double start = variable < problem_.start.size() ? problem_.start[variable] : 0;
    set.least[column] = limits_[variable].move[0] / roots_[variable];
    set.most[column] = limits_[variable].move[1] / roots_[variable];
    set.rounding[column] = kRounding / 4 * std::abs(start) / roots_[variable];
    unit = std::max({unit, set.least[column], -set.most[column]});
  }
  unit = unit > 0 ? std::exp2(std::ilogb(unit)) : 1;
  for (Array* array :
       {&set.lower, &set.upper, &set.tolerance, &set.least, &set.most, &set.rounding})
    *array /= unit;
  return scaled;
}

Linearisation::Solution Linearisation::solve(Budget& budget) {
  Solution solution{.ray = true, .x = problem_.start, .multipliers = {}};
  if (impossible_) return solution.multipliers = {*impossible_}, solution;
  if (!reconcile_limits(solution)) return solution;

  const auto [set, variables, norms, unit] = scale();
  std::shared_ptr<NormalEquations> own;
  auto& equations = job_.workspace ? job_.workspace->equations : own;
  if (!equations) equations = std::make_shared<NormalEquations>();
  equations->load(set.rows);
  Findings findings(set, *equations, budget);
  const Array no_multipliers = Array::Zero(set.rows.rows()), no_pull = Array::Zero(set.rows.cols());
  dual_newton(findings, no_multipliers, no_pull, {kQuickDamping, kQuickFactors, kQuickStumbles}) ||
      interior_point(findings) ||
      dual_newton(findings, no_multipliers, no_pull,
                  {kPatientDamping, kPatientFactors, kPatientFactors});

  solution.ray = findings.ray.size() > 0;
  solution.found = !solution.ray && findings.grade != Findings::none;
  if (!solution.ray && !solution.found) return solution;
  const Array& lambda = solution.ray ? findings.ray : findings.multipliers;
  auto report = [&](Multiplier name, double multiplier) {
    if ((name.value *= multiplier) != 0) solution.multipliers.push_back(name);
  };
  for (int row = 0; row < lambda.size(); ++row)
    report(rows_[row].name, lambda[row] * unit / norms[row]);

  // A limit takes whatever the rows pull beyond it; in a ray, all of their pull.
  const Array pulls = equations->transposed_times(lambda) * unit;
  for (int variable = 0, column = 0; variable < problem_.start.size(); ++variable) {
    const auto& [move, row] = limits_[variable];
    const bool touched = column < pulls.size() && variables[column] == variable;
    const double root = roots_[variable], pull = touched ? pulls[column] * root : 0;
    const double stop = std::clamp(pull, move[0], move[1]), push = (solution.ray ? 0 : stop) - pull;
    if (push != 0 && row[push < 0] != kNone)
      report(limit_rows_[row[push < 0]].name, push / square(root));
    if (solution.found) solution.x[variable] += touched ? findings.z[column] * unit * root : stop;
    column += touched;
  }
  return solution;
}

}  // namespace ontonet
