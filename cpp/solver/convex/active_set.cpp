#include "solver/convex/active_set.hpp"

#include <numeric>

#include "solver/options.hpp"

namespace ontonet {

using options::search::kNegligible;
using options::search::kRoundedRate;

ActiveSet::ActiveSet(const Vector& mobility, Vector& x)
    : mobility_(mobility), x_(x), direction_(x.size()) {
  entries_.reserve(64), rows_.reserve(16), factor_.reserve(120);
  column_.reserve(16), rates_.reserve(16);
}

void ActiveSet::clear(bool good) {
  rows_.clear(), factor_.clear(), cost = 0;
  if (good) entries_.clear(), closed_ = 0;
}

// Most rows have nothing to do with the new one, so both solves skip zeros.
inline void ActiveSet::solve_forward(double* column) const {
  std::size_t first = 0;
  while (first < rows_.size() && column[first] == 0) ++first;
  for (std::size_t i = first; i < rows_.size(); ++i) {
    const double* line = &factor_[offset(i)];
    double sum = column[i];
    for (std::size_t j = first; j < i; ++j) sum -= line[j] * column[j];
    column[i] = sum == 0 ? 0 : sum / line[i];
  }
}

// Also takes the rows, at the rates found, from the direction; and calls visit(row, rate).
template <class Visit>
inline void ActiveSet::solve_backward(double* rates, Visit&& visit) {
  for (std::size_t i = rows_.size(); i-- > 0;) {
    if (rates[i] == 0) continue;
    const double* line = &factor_[offset(i)];
    const double rate = rates[i] /= line[i];
    for (std::size_t j = 0; j < i; ++j) rates[j] -= line[j] * rate;
    for (const auto& [variable, coefficient] : entries(rows_[i]))
      direction_[variable] -= rate * coefficient;
    visit(i, rate);
  }
}

// As the row's multiplier rises by t, the active multipliers fall by t·rates and x moves by
// t·W·direction. Returns how fast that shrinks the row's violation: 0 if the active rows already
// determine it.
double ActiveSet::find_direction(const Row& row) {
  const std::size_t count = rows_.size();
  column_.resize(count), rates_.resize(count);
  direction_.setZero();
  for (const auto& [variable, coefficient] : entries(row)) direction_[variable] += coefficient;
  for (std::size_t i = 0; i < count; ++i) {
    double sum = 0;
    for (const auto& [variable, coefficient] : entries(rows_[i])) {
      sum += coefficient * mobility_[variable] * direction_[variable];
    }
    column_[i] = sum;
  }
  solve_forward(column_.data());
  rates_ = column_;
  double speed = row.softness, largest = 1;
  solve_backward(rates_.data(), [&](std::size_t i, double rate) {
    if (std::abs(rate) > kNegligible) speed += rows_[i].softness * square(rate);
    largest = std::max(largest, std::abs(rate));
  });
  direction_ = (direction_.array().abs() > 10 * kNegligible * largest).select(direction_, 0);
  return speed + (mobility_.array() * direction_.array().square()).sum();
}

// Changes the rates so that they leave nothing of the row on the free variables F. With
// U = L⁻¹·A_F, and ρ what is left there now, they rise by L⁻ᵀ·U·μ, where UᵀU·μ = ρ; and F moves by
// μ. If there is no such μ, F alone can mend the row: then the direction does that, and this is
// true.
bool ActiveSet::spare_free_variables(double& speed) {
  if (std::ranges::all_of(free, [&](int variable) { return direction_[variable] == 0; }))
    return false;
  for (int variable : free) {  // one that no active row has is the usual case
    auto has = [&](const Row& row) {
      return std::ranges::count(entries(row), variable, &Entry::variable);
    };
    if (direction_[variable] == 0 || std::ranges::any_of(rows_, has)) continue;
    const double rho = direction_[variable];
    direction_.setZero(), direction_[variable] = 1 / rho / mobility_[variable];
    return true;
  }
  // Gram-Schmidt. A column holds a combination of U's columns, its factors, and that of ρ.
  const auto count = std::ssize(rows_), width = std::ssize(free), height = count + width + 1;
  scratch_.assign(height * (width + 1), 0.0);
  Eigen::Map<Eigen::MatrixXd> table(scratch_.data(), height, width + 1);
  auto total = table.col(width);
  double added = 0;
  for (int j = 0, rank = 0; j < width; ++j) {
    double* const u = &table(0, rank);
    std::fill_n(u, height, 0.0);
    for (int i = 0; i < count; ++i) {
      for (const auto& [variable, coefficient] : entries(rows_[i]))
        u[i] += variable == free[j] ? coefficient : 0;
    }
    solve_forward(u);
    double& rho = u[height - 1];
    u[count + j] = 1, rho = direction_[free[j]];
    auto dot = [&](const double* a, const double* b) {
      return std::inner_product(a, a + count, b, 0.0);
    };
    const double before = dot(u, u);
    double size = std::abs(rho);
    for (int earlier = 0; earlier < rank && before > 0; ++earlier) {
      const double *v = &table(0, earlier), share = dot(u, v) / dot(v, v);
      for (int i = 0; i < height; ++i) u[i] -= share * v[i];
      size += std::abs(share * v[height - 1]);
    }
    if (const double left = dot(u, u); left > square(kNegligible) * before) {
      for (int i = 0; i < height; ++i) total[i] += rho / left * u[i];
      added += square(rho) / left, ++rank;
    } else if (std::abs(rho) > 10 * kNegligible * std::max(size, 1.0)) {
      direction_.setZero();
      for (int k = 0; k < width; ++k) direction_[free[k]] = u[count + k] / rho / mobility_[free[k]];
      return true;
    }
  }
  solve_backward(total.data(), [&](std::size_t i, double rate) {
    const double size = std::abs(rates_[i]) + std::abs(rate);
    rates_[i] += rate;
    if (std::abs(rates_[i]) < kRoundedRate * std::max(size, 1.0)) rates_[i] = 0;
  });
  for (int k = 0; k < width; ++k) direction_[free[k]] = total[count + k] / mobility_[free[k]];
  speed += added;
  return false;
}

bool ActiveSet::add(Row row, double violation, Budget& budget) {
  row.first = static_cast<int>(closed_), row.count = static_cast<int>(entries_.size() - closed_);
  closed_ = entries_.size();
  double norm = 0;
  for (const Entry& entry : entries(row)) norm += square(entry.coefficient);
  if (norm > 0 && norm != 1 && norm != 2) {  // rows of like length keep the thresholds meaningful
    const double scale = 1 / std::sqrt(norm);
    for (int k = 0; k < row.count; ++k) entries_[row.first + k].coefficient *= scale;
    violation *= scale, row.softness /= norm, row.scale *= scale;
  }

  for (;;) {
    const double pivot = find_direction(row);
    budget.spend(4 + (x_.size() + rows_.size() * (8 + rows_.size()) * (1 + free.size())) / 16);
    auto join = [&] {
      factor_.insert(factor_.end(), column_.begin(), column_.end());
      factor_.push_back(std::sqrt(pivot));
      rows_.push_back(row);
      return true;
    };
    double speed = pivot;
    // On a free variable, the checker cannot tell a multiplier of rounding from a true one.
    for (std::size_t i = 0; i < rates_.size() && !free.empty(); ++i)
      rates_[i] = std::abs(rates_[i]) < kRoundedRate ? 0 : rates_[i];
    if (!free.empty() && spare_free_variables(speed)) {
      x_.array() += violation * mobility_.array() * direction_.array();
      return join();
    }
    double step = speed > 0 ? violation / speed : kInfinity;
    std::size_t leaving = rows_.size();
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (rates_[i] > kNegligible && rows_[i].multiplier < step * rates_[i]) {
        step = std::max(rows_[i].multiplier, 0.0) / rates_[i], leaving = i;
      }
    }
    if (!(step < kInfinity) || budget.exhausted()) return find_ray(row), false;

    x_.array() += step * mobility_.array() * direction_.array();
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const double fall = step * rates_[i], rest = rows_[i].multiplier - fall;
      rows_[i].multiplier = std::abs(rest) < kRoundedRate * fall ? 0 : rest;
    }
    row.multiplier += step;
    cost += step * (2 * violation - step * speed);
    violation -= step * speed;
    if (leaving == rows_.size()) return join();
    drop(leaving);
  }
}

// The row less the active rows at their rates is 0. One step of refinement gives that its last
// bits.
void ActiveSet::find_ray(Row row) {
  row.multiplier = 1;
  ray_.assign(1, row);
  std::vector<double>& rates = scratch_ = rates_;
  Row rest = row;
  rest.first = static_cast<int>(entries_.size());
  for (std::size_t i = 0; i <= rows_.size(); ++i) {
    const Row& part = i < rows_.size() ? rows_[i] : row;
    const double factor =
        i < rows_.size() ? (rates[i] < -kNegligible ? -rates[i] : rates[i] = 0) : 1;
    for (int k = part.first; k < part.first + part.count && factor != 0; ++k)
      entries_.push_back({entries_[k].variable, factor * entries_[k].coefficient});
  }
  rest.count = static_cast<int>(entries_.size()) - rest.first;
  find_direction(rest);
  entries_.resize(rest.first);
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (rates[i] != 0) ray_.emplace_back(rows_[i]).multiplier = -rates[i] - rates_[i];
  }
}

// Without its row the factor has one diagonal too many, which Givens rotations remove.
void ActiveSet::drop(std::size_t index) {
  const std::size_t count = rows_.size();
  for (std::size_t i = index + 1; i < count; ++i) {
    const double p = factor_[offset(i) + i - 1], q = factor_[offset(i) + i];
    const double length = std::sqrt(p * p + q * q), c = p / length, s = q / length;
    for (std::size_t j = i; j < count; ++j) {
      double* pair = &factor_[offset(j) + i - 1];
      const double left = pair[0];
      pair[0] = c * left + s * pair[1];
      pair[1] = c * pair[1] - s * left;
    }
    std::copy_n(&factor_[offset(i)], i, &factor_[offset(i - 1)]);
  }
  factor_.resize(offset(count - 1));
  rows_.erase(rows_.begin() + index);
}

ActiveSet::Mark ActiveSet::save() {
  if (saved_numbers_.empty()) saved_numbers_.reserve(512), saved_rows_.reserve(64);
  const Mark mark{saved_numbers_.size(), saved_rows_.size(), entries_.size(), cost};
  saved_numbers_.insert(saved_numbers_.end(), x_.data(), x_.data() + x_.size());
  saved_numbers_.insert(saved_numbers_.end(), factor_.begin(), factor_.end());
  saved_rows_.insert(saved_rows_.end(), rows_.begin(), rows_.end());
  return mark;
}

void ActiveSet::restore(const Mark& mark) {
  const auto numbers = saved_numbers_.begin() + mark.numbers;
  std::copy_n(numbers, x_.size(), x_.data());
  factor_.assign(numbers + x_.size(), saved_numbers_.end());
  rows_.assign(saved_rows_.begin() + mark.rows, saved_rows_.end());
  entries_.resize(closed_ = mark.entries);
  cost = mark.cost;
}

void ActiveSet::discard(const Mark& mark) {
  saved_numbers_.resize(mark.numbers);
  saved_rows_.resize(mark.rows);
}

}  // namespace ontonet
