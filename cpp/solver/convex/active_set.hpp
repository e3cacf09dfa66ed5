// A small dual active-set QP (Goldfarb and Idnani): the nearest x with a·x ≥ bound for every row.
//
// It keeps x = start + W Aᵀλ with λ ≥ 0 and each active row tight, and the Cholesky factor of
// A W Aᵀ + S, where W is the mobility and S the rows' softness. Adding a row only raises the cost,
// so the cost is always a lower bound. A free variable moves at no cost, so Aᵀλ stays 0 there.
#pragma once

#include "model/problem.hpp"

namespace ontonet {

class ActiveSet {
 public:
  struct Row {
    double softness;
    double scale;              // the row is its term times this
    std::uint64_t levels;      // the decisions that it rests on
    int slot, cut;             // as in a Multiplier
    int first = 0, count = 0;  // of its entries
    double multiplier = 0;
  };
  struct Mark {
    std::size_t numbers, rows, entries;
    double cost;
  };

  ActiveSet(const Vector& mobility, Vector& x);

  // Drops every row, after which x, the mobility and the free variables may change. Saved states
  // stay, unless it is for `good`.
  void clear(bool good);
  std::vector<int> free;

  // Build a row by add_entry(), then add() it with the amount by which it is violated.
  void add_entry(int variable, double coefficient) {
    if (coefficient != 0 && mobility_[variable] > 0) entries_.push_back({variable, coefficient});
  }
  // False if it contradicts the active rows; ray() then combines it with those.
  bool add(Row row, double violation, Budget& budget);

  std::span<const Row> rows() const { return rows_; }
  std::span<const Row> ray() const { return ray_; }

  // A stack of saved states.
  Mark save();
  void restore(const Mark& mark);
  void discard(const Mark& mark);
  std::span<const Row> saved_rows(const Mark& last) const {
    return std::span(saved_rows_).subspan(last.rows);
  }

  double cost = 0;

 private:
  static std::size_t offset(std::size_t row) { return row * (row + 1) / 2; }
  std::span<const Entry> entries(const Row& row) const {
    return {entries_.data() + row.first, static_cast<std::size_t>(row.count)};
  }
  double find_direction(const Row& row);
  bool spare_free_variables(double& speed);
  void solve_forward(double* column) const;
  template <class Visit>
  void solve_backward(double* rates, Visit&& visit);
  void find_ray(Row row);
  void drop(std::size_t index);

  const Vector& mobility_;
  Vector& x_;
  std::vector<Entry> entries_;
  std::size_t closed_ = 0;  // entries that belong to a row already
  std::vector<Row> rows_, saved_rows_, ray_;
  std::vector<double> factor_, saved_numbers_;  // the factor's lower triangle, row by row
  std::vector<double> column_, rates_, scratch_;
  Vector direction_;
};

}  // namespace ontonet
