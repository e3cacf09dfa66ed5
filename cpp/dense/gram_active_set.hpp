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
      : gram_(gram),
        width_(gram.stride),
        step_(1, 2 * width_ + 8),

        active_(gram.rows + 1),
        senses_(gram.rows + 1),
        pushes_(gram.rows + 1),
        factors_(gram.rows + 1) {}

  // Those that the last solve held.
  std::span<const int> rows() const { return std::span(active_).first(count_); }

  // `values` are the rows' at no multipliers. Leaves the multipliers as they are if it gives up.
  void solve(double* values, const double* lower, const double* upper, double* multipliers) {
    count_ = 0;
    const Line value = line(values, width_);
    double negligible = 0;
    for (int left = 10 * gram_.rows + 50; left > 0 && width_ > 0;) {
      const auto [worst, row] =
          find_largest((line(lower, width_) - value).max(value - line(upper, width_)));
      if (!(worst > (negligible = std::max(negligible, kNegligibleMiss * worst)))) break;
      if (enforce(row, std::copysign(1.0, lower[row] - value[row]), worst, values, left)) continue;
      count_ = 0;
      return;
    }
    for (int k = 0; k < count_; ++k) multipliers[active_[k]] = pushes_[k];
  }

  // Holds the rows that have multipliers at `bounds`, and replaces those.
  void solve_on_face(double* values, const double* bounds, double* multipliers) {
    const auto face = find_nonzero(multipliers, std::span(active_).first(gram_.rows));
    count_ = static_cast<int>(face.size());
    // Gaussian elimination on K's upper triangle, in whole packets. The last column is the misses.
    using namespace Eigen::internal;
    const int count = count_;
    if (count >= face_.rows) face_ = Table(Table::padded(count + 1), count + 1);
    for (int i = 0; i < count; ++i) {
      for (int j = i / kLanes * kLanes; j < count; ++j) face_[i][j] = gram_[face[i]][face[j]];
      face_[i][count] = bounds[face[i]] - values[face[i]];
    }
    for (int i = 0; i < count; ++i) {
      const double* pivot = face_[i];
      const double inverse = factors_[i] = pivot[i] > kDependent / 16 ? 1 / pivot[i] : 0;
      for (int j = i + 1; j < count; ++j) {
        const Packet factor = pset1<Packet>(-pivot[j] * inverse);
        double* below = face_[j];
        for (int k = j / kLanes * kLanes; k <= count; k += kLanes)
          pstore(below + k, pmadd(factor, pload<Packet>(pivot + k), pload<Packet>(below + k)));
      }
    }
    for (int i = count; i-- > 0;) {
      double left = face_[i][count];
      for (int j = count; --j > i;) left -= face_[i][j] * pushes_[j];
      multipliers[face[i]] = pushes_[i] = left * factors_[i];
    }
  }

 private:
  static constexpr double kNegligibleMiss = 1e-13;  // of the worst so far
  static constexpr double kDependent = 1e-12;  // a row's squared distance from the others' span

  int used() const { return width_ + Table::padded(count_ + 1); }

  // With its place. Each lane keeps its own, so no branch depends on the numbers.
  template <class Numbers>
  std::pair<double, int> find_largest(const Numbers& numbers) const {
    using namespace Eigen::internal;
    const evaluator<Numbers> source(numbers);
    Packet most = pset1<Packet>(0), places = most, here = plset<Packet>(0);
    for (int at = 0; at < width_; at += kLanes, here = padd(here, pset1<Packet>(kLanes))) {
      const Packet next = source.template packet<Eigen::Aligned64, Packet>(at);
      places = pmax(places, pand(pcmp_lt(most, next), here)), most = pmax(most, next);
    }
    const double largest = predux_max(most);
    const Packet first = pselect(pcmp_eq(most, pset1<Packet>(largest)), places, here);
    return {largest, static_cast<int>(predux_min(first))};
  }

  // How the values, and then the active multipliers, change as the row's multiplier rises by 1.
  void find_step(int row) {
    line(step_[0], width_) = line(gram_, row);
    line(step_[0] + width_, used() - width_) = 0;
    combine(
        count_, [&](int k) { return -basis_[k][row]; }, [&](int k) { return basis_[k]; }, used(),
        step_[0]);
  }

  bool enforce(int row, double sense, double miss, double* values, int& steps_left) {
    if (count_ >= basis_.rows) grow();
    for (double push = 0; steps_left-- > 0;) {
      find_step(row);
      const double speed = step_[0][row], *rates = step_[0] + width_;
      double length = speed > kDependent ? miss / speed : std::numeric_limits<double>::infinity();
      int leaving = -1;
      for (int k = 0; k < count_; ++k) {
        const double fall = -sense * senses_[k] * rates[k], held = senses_[k] * pushes_[k];
        if (held < length * fall && fall > kDependent)
          length = std::max(held, 0.0) / fall, leaving = k;
      }
      if (!(length < std::numeric_limits<double>::infinity())) return false;
      line(values, width_) += sense * length * line(step_[0], width_);
      for (int k = 0; k < count_; ++k) pushes_[k] += sense * length * rates[k];
      push += sense * length, miss -= length * speed;
      if (leaving >= 0) {
        drop(leaving);
        continue;
      }
      const double scale = 1 / std::sqrt(speed);
      line(basis_[count_], used()) = line(step_[0], used()) * scale;
      basis_[count_][width_ + count_] = scale;
      // Coefficients beyond those in use must be 0 by the time that they are.
      if ((count_ + 1) % 8 == 0) {
        for (int k = 0; k <= count_; ++k) std::fill_n(basis_[k] + used(), 8, 0.0);
      }
      active_[count_] = row, senses_[count_] = sense, pushes_[count_++] = push;
      return true;
    }
    return false;
  }

  // A reflection gathers the row's coefficients in the last basis vector, which then goes.
  void drop(int leaving) {
    const int last = count_ - 1, length = used();
    double norm = 0;
    for (int k = 0; k <= last; ++k)
      factors_[k] = basis_[k][width_ + leaving], norm += factors_[k] * factors_[k];
    norm = std::copysign(std::sqrt(norm), factors_[last]);
    const double scale = -1 / (norm * (factors_[last] += norm));
    line(step_[0], length) = 0;
    combine(
        count_, [&](int k) { return factors_[k]; }, [&](int k) { return basis_[k]; }, length,
        step_[0]);
    for (int k = 0; k < last; ++k) {
      line(basis_[k], length) += scale * factors_[k] * line(step_[0], length);
      basis_[k][width_ + leaving] = basis_[k][width_ + last], basis_[k][width_ + last] = 0;
    }
    active_[leaving] = active_[last], senses_[leaving] = senses_[last];
    pushes_[leaving] = pushes_[last], count_ = last;
  }

  void grow() {
    Table larger(2 * count_ + 16, width_ + 2 * count_ + 32);
    for (int k = 0; k < count_; ++k) std::copy_n(basis_[k], used(), larger[k]);
    basis_ = std::move(larger);
  }

  const Table& gram_;
  const int width_;
  int count_ = 0;
  Table basis_, step_, face_;
  std::vector<int> active_;
  std::vector<double> senses_, pushes_, factors_;
};

}  // namespace ontonet::dense
