#include "solver/convex/active_set.hpp"

#include "solver/options.hpp"

namespace ontonet {

using options::search::kNegligible;

ActiveSet::ActiveSet(const Problem& problem, Vector& x)
    : mobility_(problem.mobility), x_(x), direction_(x.size()) {
  entries_.reserve(64), rows_.reserve(16), factor_.reserve(120);
  column_.reserve(16), rates_.reserve(16);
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
  // Most rows have nothing to do with the new one, so both solves skip zeros.
  std::size_t first = 0;
  while (first < count && column_[first] == 0) ++first;
  for (std::size_t i = first; i < count; ++i) {
    const double* line = &factor_[offset(i)];
    double sum = column_[i];
    for (std::size_t j = first; j < i; ++j) sum -= line[j] * column_[j];
    column_[i] = sum == 0 ? 0 : sum / line[i];
  }
  rates_ = column_;
  double speed = row.softness, largest = 1;
  for (std::size_t i = count; i-- > 0;) {
    if (rates_[i] == 0) continue;
    const double* line = &factor_[offset(i)];
    const double rate = rates_[i] /= line[i];
    for (std::size_t j = 0; j < i; ++j) rates_[j] -= line[j] * rate;
    for (const auto& [variable, coefficient] : entries(rows_[i]))
      direction_[variable] -= rate * coefficient;
    if (std::abs(rate) > kNegligible) speed += rows_[i].softness * square(rate);
    largest = std::max(largest, std::abs(rate));
  }
  direction_ = (direction_.array().abs() > 10 * kNegligible * largest).select(direction_, 0);
  return speed + (mobility_.array() * direction_.array().square()).sum();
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
    const double speed = find_direction(row);
    budget.spend(4 + (x_.size() + rows_.size() * (8 + rows_.size())) / 16);
    double step = speed > 0 ? violation / speed : kInfinity;
    std::size_t leaving = rows_.size();
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (rates_[i] > kNegligible && rows_[i].multiplier < step * rates_[i]) {
        step = std::max(rows_[i].multiplier, 0.0) / rates_[i], leaving = i;
      }
    }
    if (!(step < kInfinity) || budget.exhausted()) return find_ray(row), false;

    x_.array() += step * mobility_.array() * direction_.array();
    for (std::size_t i = 0; i < rows_.size(); ++i) rows_[i].multiplier -= step * rates_[i];
    row.multiplier += step;
    cost += step * (2 * violation - step * speed);
    violation -= step * speed;
    if (leaving == rows_.size()) {
      factor_.insert(factor_.end(), column_.begin(), column_.end());
      factor_.push_back(std::sqrt(speed));
      rows_.push_back(row);
      return true;
    }
    drop(leaving);
  }
}

// The row less the active rows at their rates is 0. One step of refinement gives that its last
// bits.
void ActiveSet::find_ray(Row row) {
  row.multiplier = 1;
  ray_.assign(1, row);
  std::vector<double> rates = rates_;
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
