// A dual active set (Goldfarb and Idnani) that sees only the Gram matrix K of its rows.
//
// It keeps an orthonormal basis of the active rows. A basis vector is stored as its products with
// all the rows, followed by its coefficients on the active ones; so a step is one combination of
// those.
#pragma once

#include "dense/products.hpp"

namespace ontonet::dense {

class GramActiveSet {
 public:
  explicit GramActiveSet(const Table& gram)
      : gram_(gram), width_(gram.stride), step_(2, 2 * width_ + 8), factors_(gram.rows + 1) {
    active_.reserve(gram.rows), pushes_.reserve(gram.rows);
  }

  // `values` are the rows' at no multipliers. Leaves the multipliers as they are if it gives up.
  void solve(double* values, const double* lower, const double* upper, double* multipliers) {
    active_.clear(), pushes_.clear();
    const Line value(values, width_);
    Line misses(step_[1], width_);
    double negligible = 0;
    for (int left = 10 * gram_.rows + 50; left > 0 && width_ > 0;) {
      misses = (ConstLine(lower, width_) - value).max(value - ConstLine(upper, width_));
      const double worst = misses.maxCoeff();
      if (!(worst > (negligible = std::max(negligible, kNegligibleMiss * worst)))) break;
      const int row =
          static_cast<int>(std::find(misses.data(), misses.data() + width_, worst) - misses.data());
      if (!enforce(row, value[row] < lower[row] ? 1 : -1, worst, values, left)) return;
    }
    for (std::size_t k = 0; k < active_.size(); ++k) multipliers[active_[k].row] = pushes_[k];
  }

  // Holds the rows that have multipliers at `bounds`, and replaces those.
  void solve_on_face(double* values, const double* bounds, double* multipliers) {
    face_.clear();
    for (int row = 0; row < gram_.rows; ++row) {
      if (multipliers[row] != 0) face_.push_back(row);
    }
    // L·D·Lᵀ of K on the face, with the forward substitution done on the way.
    const std::size_t count = face_.size();
    triangle_.resize(count * count), pushes_.resize(count), inverses_.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = i; j < count; ++j) triangle_[i * count + j] = gram_[face_[i]][face_[j]];
      pushes_[i] = bounds[face_[i]] - values[face_[i]];
    }
    for (std::size_t i = 0; i < count; ++i) {
      const double* pivot = &triangle_[i * count];
      inverses_[i] = 1 / pivot[i];
      for (std::size_t j = i + 1; j < count; ++j) {
        const double factor = pivot[j] * inverses_[i];
        double* below = &triangle_[j * count];
        for (std::size_t k = j; k < count; ++k) below[k] -= factor * pivot[k];
        pushes_[j] -= factor * pushes_[i];
      }
    }
    for (std::size_t i = count; i-- > 0;) {
      for (std::size_t j = i + 1; j < count; ++j)
        pushes_[i] -= triangle_[i * count + j] * pushes_[j];
      multipliers[face_[i]] = pushes_[i] *= inverses_[i];
    }
  }

 private:
  static constexpr double kNegligibleMiss = 1e-13;  // of the worst so far
  static constexpr double kDependent = 1e-12;  // a row's squared distance from the others' span
  struct Active {
    int row;
    double sense;
  };

  int count() const { return static_cast<int>(active_.size()); }
  int used() const { return width_ + Table::padded(count() + 1); }

  // How the values, and then the active multipliers, change as the row's multiplier rises by 1.
  void find_step(int row) {
    for (int k = 0; k < count(); ++k) factors_[k] = -basis_[k][row];
    multiply(factors_.data(), 0, 1, count(), basis_, used(), step_[0], 0);
    Line(step_[0], width_) += line(gram_, row);
  }

  bool enforce(int row, double sense, double miss, double* values, int& steps_left) {
    if (count() >= basis_.rows) grow();
    for (double push = 0; steps_left-- > 0;) {
      find_step(row);
      const double speed = step_[0][row], *rates = step_[0] + width_;
      double length = speed > kDependent ? miss / speed : std::numeric_limits<double>::infinity();
      int leaving = -1;
      for (int k = 0; k < count(); ++k) {
        const double fall = -sense * active_[k].sense * rates[k],
                     held = active_[k].sense * pushes_[k];
        if (held < length * fall && fall > kDependent)
          length = std::max(held, 0.0) / fall, leaving = k;
      }
      if (!(length < std::numeric_limits<double>::infinity())) return false;
      Line(values, width_) += sense * length * Line(step_[0], width_);
      for (int k = 0; k < count(); ++k) pushes_[k] += sense * length * rates[k];
      push += sense * length, miss -= length * speed;
      if (leaving >= 0) {
        drop(leaving);
        continue;
      }
      step_[0][width_ + count()] = 1;
      line(basis_, count()).head(used()) = Line(step_[0], used()) * (1 / std::sqrt(speed));
      // Coefficients beyond those in use must be 0 by the time that they are.
      if ((count() + 1) % 8 == 0) {
        for (int k = 0; k <= count(); ++k) std::fill_n(basis_[k] + used(), 8, 0.0);
      }
      active_.push_back({row, sense}), pushes_.push_back(push);
      return true;
    }
    return false;
  }

  // A reflection gathers the row's coefficients in the last basis vector, which then goes.
  void drop(int leaving) {
    const int last = count() - 1, length = used();
    double norm = 0;
    for (int k = 0; k <= last; ++k)
      factors_[k] = basis_[k][width_ + leaving], norm += factors_[k] * factors_[k];
    norm = std::copysign(std::sqrt(norm), factors_[last]);
    const double scale = -1 / (norm * (factors_[last] += norm));
    multiply(factors_.data(), 0, 1, count(), basis_, length, step_[0], 0);
    for (int k = 0; k < last; ++k) {
      Line(basis_[k], length) += scale * factors_[k] * Line(step_[0], length);
      basis_[k][width_ + leaving] = basis_[k][width_ + last], basis_[k][width_ + last] = 0;
    }
    active_[leaving] = active_[last], pushes_[leaving] = pushes_[last];
    active_.pop_back(), pushes_.pop_back();
  }

  void grow() {
    Table larger(2 * count() + 16, width_ + 2 * count() + 32);
    for (int k = 0; k < count(); ++k) std::copy_n(basis_[k], used(), larger[k]);
    basis_ = std::move(larger);
  }

  const Table& gram_;
  const int width_;
  Table basis_, step_;
  std::vector<double> factors_, pushes_, triangle_, inverses_;
  std::vector<Active> active_;
  std::vector<int> face_;
};

}  // namespace ontonet::dense
