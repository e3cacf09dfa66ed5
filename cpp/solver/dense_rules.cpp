#include "solver/dense_rules.hpp"

#include <Eigen/QR>

#include "model/tolerance.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

auto view(dense::Table& table) {
  return Eigen::Map<RowMajor, 0, Eigen::OuterStride<>>(table[0], table.rows, table.width,
                                                       {table.stride});
}

}  // namespace

bool DenseRules::suits(const Problem& problem) {
  using namespace options::batch;
  const Traits& traits = problem.traits;
  const auto rows = static_cast<double>(problem.terms.size());
  const double cells = rows * static_cast<double>(problem.start.size());
  const double entries = static_cast<double>(problem.entries.size()) + 2 * rows;
  return problem.is_convex() && !traits.curved && !problem.turning() && rows > 0 &&
         std::ranges::none_of(problem.bodies, &Body::obstacle) && rows <= kMostDenseRows &&
         std::ranges::all_of(problem.terms, &Term::straight) &&
         (traits.differences ? cells <= kSmallDense / 10
                             : cells <= std::min(kSmallDense + kDenseGain * entries, kMostCells));
}

DenseRules::DenseRules(const Problem& problem, std::span<const Origin> origins,
                       const Context& context) {
  auto is_equality = [&](const Term& term) {
    const Origin& origin = origins[term.rule];
    return !term.soft() && term.lower == term.upper && origin.lower_slot == origin.upper_slot;
  };
  const int width = static_cast<int>(problem.start.size());
  rules.equalities = static_cast<int>(std::ranges::count_if(problem.terms, is_equality));
  rules.inequalities = static_cast<int>(problem.terms.size()) - rules.equalities;
  rules.first_inequality = dense::Table::padded(rules.equalities);
  const int height = rules.first_inequality + rules.inequalities;
  rules.rows = {height, width}, rules.columns = {width, height}, rules.mobility = {2, width};
  rules.softness = {2, height}, rules.tolerance = rules.share = rules.reach = {1, height};
  view(rules.mobility).row(0) = problem.mobility;
  view(rules.mobility).row(1) = problem.mobility.cwiseMax(1e-300).cwiseInverse();
  sources.resize(rules.columns.stride);
  // The padding after the equalities reads 0 = 0.
  for (int row = 0; row < rules.first_inequality; ++row) sources[row].bounds[0] = 0;

  const State state(problem, problem.start);
  int next[] = {rules.first_inequality, 0};
  for (const Term& term : problem.terms) {
    const int row = next[is_equality(term)]++;
    auto slopes = view(rules.rows).row(row);
    evaluate(term, state, [&](int variable, double slope) { slopes[variable] += slope; });
    const double squared = slopes.cwiseAbs2().dot(problem.mobility) + term.softness;
    const double scale = squared > 0 ? std::exp2(-std::ilogb(squared) / 2) : 1;  // exact
    slopes *= scale;
    rules.softness[0][row] = term.softness * scale * scale;
    if (term.soft()) rules.soft = true, rules.softness[1][row] = 1 / rules.softness[0][row];
    rules.tolerance[0][row] = term.soft() ? kInfinity : term.allowed(context) * scale;
    rules.share[0][row] = share_of_move(term, context);
    rules.reach[0][row] = rules.share[0][row] * slopes.lpNorm<1>();
    const Origin& origin = origins[term.rule];
    sources[row].rate = origin.sense * scale, sources[row].matrix_row = origin.row;
    const std::size_t varied = varying_[0].size() + varying_[1].size();
    for (double side : {1, -1}) {
      const double bound = sources[row].bounds[side < 0] = term.bound(side) * scale;
      if (std::isfinite(bound) && origin.slot(side) != kNone)
        varying_[side < 0].push_back({row, origin.slot(side), bound, sources[row].rate});
    }
    const bool varies = varying_[0].size() + varying_[1].size() > varied;
    if (!is_equality(term) &&
        (term.lower == term.upper || (varies && std::isfinite(term.upper - term.lower))))
      two_sided_.push_back(row);
    if (term.kind != Kind::difference || term.tolerance > 0 || term.soft()) continue;
    const int plus = problem.variable(term.a, term.first);
    const int minus = term.b == kNone ? kNone : problem.variable(term.b, term.second);
    if (problem.mobility[plus] > 0 && (minus == kNone || problem.mobility[minus] > 0))
      differences_.push_back({row, plus, minus, term.nx * scale});
  }
  std::ranges::stable_partition(differences_, [](const Difference& d) { return d.minus == kNone; });
  view(rules.columns) = view(rules.rows).transpose();
  eliminate();
}

// With Eᵀ = Q·R on independent equalities, (E·Eᵀ)⁻¹ is R⁻¹·R⁻ᵀ, and Qᵀ·Gᵀ splits G into its parts
// in E's span and across it.
void DenseRules::eliminate() {
  const int equalities = rules.equalities, inequalities = rules.inequalities,
            first = rules.first_inequality;
  const Eigen::MatrixXd scaled =
      view(rules.mobility).row(0).cwiseSqrt().asDiagonal() * view(rules.columns);
  Eigen::MatrixXd across = scaled.rightCols(inequalities);
  rules.eliminate = {equalities, first + inequalities};
  rules.reaction = {inequalities, equalities}, rules.gram = {inequalities, inequalities};
  if (equalities > 0) {
    Eigen::ColPivHouseholderQR<Eigen::MatrixXd> qr(scaled.leftCols(equalities));
    const auto rank = qr.setThreshold(options::batch::kRank).rank();
    across.applyOnTheLeft(qr.householderQ().transpose());
    Eigen::MatrixXd inverse = Eigen::MatrixXd::Identity(equalities, rank);
    qr.matrixR()
        .topLeftCorner(rank, rank)
        .triangularView<Eigen::Upper>()
        .solveInPlace(inverse.topRows(rank));
    inverse = qr.colsPermutation() * inverse;
    const Eigen::MatrixXd own = inverse * inverse.transpose(),
                          coupling = inverse * across.topRows(rank);
    view(rules.eliminate).leftCols(equalities) = own,
    view(rules.eliminate).rightCols(inequalities) = coupling;
    view(rules.reaction) = -coupling.transpose();
    across.topRows(rank).setZero();
  }
  const Eigen::MatrixXd gram = across.transpose() * across;
  view(rules.gram) = gram;
  view(rules.gram).diagonal() += view(rules.softness).row(0).tail(inequalities).transpose();
}

dense::Block DenseRules::make_block(int count) const {
  auto states = [&] { return dense::Table(count, rules.rows.width); };
  auto by_row = [&] { return dense::Table(count, rows()); };
  dense::Block block{count,    states(), by_row(), by_row(), states(),
                     by_row(), states(), by_row(), by_row()};
  for (int row = 0; row < std::ssize(sources); ++row) {
    block.lower[0][row] = sources[row].bounds[0];
    block.upper[0][row] = sources[row].bounds[1];
  }
  for (dense::Table* bounds : {&block.lower, &block.upper}) {
    for (int input = 1; input < count; ++input)
      std::copy_n((*bounds)[0], bounds->stride, (*bounds)[input]);
  }
  return block;
}

void DenseRules::snap(dense::Block& block, int input) const {
  double* y = block.y[input];
  bool changed = true;
  for (int pass = 0; pass < options::plan::kSnapsPerTerm && std::exchange(changed, false); ++pass) {
    for (const auto& [row, plus, minus, scale] : differences_) {
      const double lower = block.lower[input][row] / scale, upper = block.upper[input][row] / scale;
      if (minus == kNone) {
        y[plus] = std::min(std::max(y[plus], lower), upper);
      } else if (y[plus] - y[minus] > upper) {
        y[plus] = y[minus] + upper, changed = true;
      } else if (y[plus] - y[minus] < lower) {
        y[minus] = y[plus] - lower, changed = true;
      }
    }
  }
}

void DenseRules::set_bounds(std::span<const double> parameters, double* lower,
                            double* upper) const {
  for (int side : {0, 1}) {
    double* bounds = side ? upper : lower;
    for (const auto& [row, slot, constant, rate] : varying_[side]) {
      const double value = parameters[slot];
      bounds[row] = constant + rate * (std::abs(value) < kNoBound ? value : value * kInfinity);
    }
  }
}

void DenseRules::mark_equalities(const dense::Block& block, int input,
                                 std::span<double> multipliers) const {
  for (int row : two_sided_) {
    if (multipliers[row] == 0 && block.lower[input][row] == block.upper[input][row])
      multipliers[row] = std::numeric_limits<double>::min();
  }
}

void DenseRules::change_bounds(std::span<const double> multipliers,
                               std::span<const double> dparameters, double* dbounds) const {
  std::fill_n(dbounds, sources.size(), 0.0);
  for (int side : {0, 1}) {
    for (const auto& [row, slot, constant, rate] : varying_[side]) {
      if ((multipliers[row] < 0) == side) dbounds[row] = rate * dparameters[slot];
    }
  }
}

void DenseRules::pull_from_bounds(std::span<const double> multipliers, const double* dbounds,
                                  std::span<double> dparameters) const {
  for (int side : {0, 1}) {
    for (const auto& [row, slot, constant, rate] : varying_[side]) {
      const double factors[] = {0, rate};  // a branch on the sign could not be foreseen
      dparameters[slot] -= factors[(multipliers[row] < 0) == side] * dbounds[row];
    }
  }
}

}  // namespace ontonet
