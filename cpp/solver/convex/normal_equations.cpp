#include "solver/convex/normal_equations.hpp"

#include <numeric>

#include "solver/options.hpp"

namespace ontonet {
namespace {

using namespace options::sparse;
constexpr int kShort = -1;

std::span<const int> indices(const auto& matrix, int outer) {
  const int* starts = matrix.outerIndexPtr();
  return {matrix.innerIndexPtr() + starts[outer], matrix.innerIndexPtr() + starts[outer + 1]};
}

}  // namespace

void NormalEquations::load(const SparseRows& rows) {
  rows_ = &rows;
  const std::span starts(rows.outerIndexPtr(), rows.rows() + 1);
  const std::span columns(rows.innerIndexPtr(), rows.nonZeros());
  if (!std::ranges::equal(starts, row_starts_) || !std::ranges::equal(columns, row_columns_) ||
      std::ssize(node_of_) != rows.cols()) {
    row_starts_.assign(starts.begin(), starts.end());
    row_columns_.assign(columns.begin(), columns.end());
    analyse();
  } else {
    copy_columns();
  }
  iterating_ = !factorable_ || work_ > kProductsWorthAFactor * static_cast<double>(rows.nonZeros());
}

void NormalEquations::copy_columns() {
  const SparseRows& rows = *rows_;
  std::vector<int> next(columns_.outerIndexPtr(), columns_.outerIndexPtr() + rows.cols());
  for (int place = 0; place < std::ssize(node_at_); ++place) {
    if (node_at_[place] >= rows.rows()) continue;
    for (SparseRows::InnerIterator entry(rows, node_at_[place]); entry; ++entry) {
      const int at = next[entry.col()]++;
      columns_.innerIndexPtr()[at] = place, columns_.valuePtr()[at] = entry.value();
    }
  }
}

// The upper triangle, by places. Each column begins with its diagonal.
NormalEquations::Upper NormalEquations::pattern() const {
  const int count = static_cast<int>(node_at_.size()), rows = static_cast<int>(rows_->rows());
  std::vector<int> starts{0}, found, seen(count, -1);
  found.reserve(2 * rows_->nonZeros());
  for (int place = 0; place < count; ++place) {
    auto add = [&](int other) {
      if (std::exchange(seen[other], place) != place) found.push_back(other);
    };
    auto add_column = [&](int column) {
      for (int other : indices(columns_, column)) {
        if (other >= place) break;
        add(other);
      }
    };
    add(place);
    if (const int node = node_at_[place]; node >= rows) {
      add_column(long_columns_[node - rows]);
    } else {
      for (int column : indices(*rows_, node)) {
        if (node_of_[column] == kShort) {
          add_column(column);
        } else if (place_of_[node_of_[column]] < place) {
          add(place_of_[node_of_[column]]);
        }
      }
    }
    if (found.size() > kLargestFactor) return {};
    starts.push_back(static_cast<int>(found.size()));
  }
  Upper upper(count, count);
  upper.resizeNonZeros(std::ssize(found));
  std::ranges::copy(starts, upper.outerIndexPtr()), std::ranges::copy(found, upper.innerIndexPtr());
  upper.coeffs().setOnes();
  return upper;
}

void NormalEquations::analyse() {
  const int rows = static_cast<int>(rows_->rows()), width = static_cast<int>(rows_->cols());
  columns_.resize(rows + width, width), columns_.resizeNonZeros(rows_->nonZeros());
  int* starts = columns_.outerIndexPtr();
  for (int column : row_columns_) ++starts[column + 1];
  const int longest = rows <= kFewRows ? rows : std::clamp(rows / 10, kShortColumn, kLongColumn);
  node_of_.assign(width, kShort), long_columns_.clear();
  for (int column = 0; column < width; ++column) {
    if (starts[column + 1] > longest) {
      node_of_[column] = rows + static_cast<int>(long_columns_.size());
      long_columns_.push_back(column);
    }
    starts[column + 1] += starts[column];
  }
  node_at_.resize(rows + long_columns_.size());
  std::iota(node_at_.begin(), node_at_.end(), 0);
  place_of_ = node_at_;
  copy_columns();
  system_ = pattern();
  factorable_ = system_.rows() == std::ssize(node_at_);
  // An order that fills in nothing, as in a band, needs no better one.
  if (factorable_ && !count_work(system_.nonZeros() - system_.rows())) {
    Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int> order;
    Eigen::AMDOrdering<int>()(system_.selfadjointView<Eigen::Upper>(), order);
    for (int place = 0; place < order.size(); ++place)
      place_of_[node_at_[place] = order.indices()[place]] = place;
    copy_columns();
    system_ = pattern();
    factorable_ = count_work(kLargestFactor) && work_ <= kHeaviestFactor;
  }
  if (factorable_) ldlt_.analyzePattern(system_);
}

// Counts the factor's entries along the elimination tree. False once they exceed `most`.
bool NormalEquations::count_work(std::size_t most) {
  const int count = static_cast<int>(system_.rows());
  std::vector<int> parent(count, -1), seen(count), below(count);
  std::size_t entries = 0;
  work_ = 0;
  for (int place = 0; place < count && entries <= most; ++place) {
    seen[place] = place;
    for (int other : indices(system_, place)) {
      for (; std::exchange(seen[other], place) != place; other = parent[other]) {
        if (parent[other] < 0) parent[other] = place;
        work_ += ++below[other], ++entries;
      }
    }
  }
  return entries <= most;
}

void NormalEquations::set(const Array& t, const Array& d) { t_ = t, d_ = d, factored_ = false; }

void NormalEquations::factor() {
  const int rows = static_cast<int>(rows_->rows());
  const int *starts = columns_.outerIndexPtr(), *places = columns_.innerIndexPtr();
  const double* values = columns_.valuePtr();
  Array sums = Array::Zero(system_.rows()), kept = Array::Ones(system_.rows());
  for (int row = 0; row < rows; ++row) kept[place_of_[row]] = !std::isinf(d_[row]);
  for (int place = 0; place < system_.rows(); ++place) {
    auto add_column = [&](int column, double factor) {
      for (int at = starts[column]; at < starts[column + 1] && places[at] <= place; ++at)
        sums[places[at]] += factor * values[at];
    };
    const int node = node_at_[place];
    if (node >= rows) {
      add_column(long_columns_[node - rows], std::sqrt(t_[long_columns_[node - rows]]));
      sums[place] = -1;
    } else if (kept[place] == 0) {
      sums[place] = 1;
    } else {
      for (SparseRows::InnerIterator entry(*rows_, node); entry; ++entry) {
        const int column = entry.index();
        if (t_[column] == 0) continue;
        if (node_of_[column] == kShort) {
          add_column(column, t_[column] * entry.value());
        } else {
          const double coupling = std::sqrt(t_[column]) * entry.value();
          if (place_of_[node_of_[column]] < place) sums[place_of_[node_of_[column]]] = coupling;
          sums[place] += kLongShift * coupling * coupling;
        }
      }
      sums[place] = sums[place] * (1 + kDiagonalShift) + d_[node];
    }
    double* out = system_.valuePtr() + system_.outerIndexPtr()[place];
    for (int other : indices(system_, place))
      *out++ = std::exchange(sums[other], 0) * (other == place ? 1 : kept[other]);
  }
  ldlt_.factorize(system_);
  factored_ = true;
}

Array NormalEquations::substitute(const Array& b) const {
  if (ldlt_.info() != Eigen::Success) return Array::Zero(b.size());
  Eigen::VectorXd placed = Eigen::VectorXd::Zero(system_.rows());
  for (int row = 0; row < b.size(); ++row)
    placed[place_of_[row]] = std::isinf(d_[row]) ? 0 : b[row];
  placed = ldlt_.solve(placed);
  return Array::NullaryExpr(b.size(), [&](Eigen::Index row) { return placed[place_of_[row]]; });
}

Array NormalEquations::residual(const Array& b, const Array& y) const {
  return d_.isInf().select(0, b - times(t_ * transposed_times(y)) - d_ * y);
}

// Conjugate gradients, preconditioned by the diagonal. False if they do not get there.
bool NormalEquations::iterate(const Array& b, double precision, int steps, Array& y,
                              Budget& budget) const {
  const Array zero = Array::Zero(b.size());
  const Array inverse = ((rows_->cwiseAbs2() * t_.matrix()).array() + d_).inverse();
  Array left = d_.isInf().select(0, b), direction = inverse * left;
  double size = (left * direction).sum();
  const double enough = precision * precision * size;
  for (y = zero; size > enough && steps-- > 0 && budget.spend(rows_->nonZeros() / 4);) {
    const Array bent = -residual(zero, direction);
    const double length = size / (direction * bent).sum();
    y += length * direction, left -= length * bent;
    const double before = std::exchange(size, (left.square() * inverse).sum());
    direction = inverse * left + size / before * direction;
  }
  return size <= enough;
}

Array NormalEquations::solve(const Array& b, Budget& budget, double precision) {
  Array y;
  if (iterating_) {
    const double affordable = work_ / 2 / static_cast<double>(rows_->nonZeros());
    const int steps =
        factorable_ ? static_cast<int>(std::min<double>(affordable, kMostProducts)) : kMostProducts;
    if (iterate(b, std::min(precision, kIteratedPrecision), steps, y, budget) || !factorable_ ||
        budget.exhausted())
      return y;
    iterating_ = false;
  }
  if (!factored_) factor(), budget.spend(static_cast<std::int64_t>(work_ / 8));
  budget.spend(rows_->nonZeros());
  y = substitute(b);
  const double whole = precision < 1 ? d_.isInf().select(0, b).matrix().norm() : 0;
  double last = whole;
  for (int round = 0; round < kRefinements && precision < 1; ++round) {
    const Array left = residual(b, y);
    const double size = left.matrix().norm();
    if (size <= precision * whole || !(size < 0.5 * std::exchange(last, size))) break;
    y += substitute(left);
  }
  return y;
}

}  // namespace ontonet
