// A small dual active-set QP (Goldfarb and Idnani): the nearest x with a·x ≥ bound for every row.
//
// It keeps x = start + W Aᵀλ with λ ≥ 0 and each active row tight, and the Cholesky factor of
// A W Aᵀ + S, where W is the mobility and S the rows' softness. Adding a row only raises the cost,
// so the cost is always a lower bound.
#pragma once

#include "model/problem.hpp"

namespace ontonet {

class ActiveSet {
 public:
  struct Row {
    int first, count;  // of its entries
    double softness;
    std::uint64_t levels;  // the decisions that it rests on
    int source, key;       // for the caller
    double multiplier = 0;
  };
  struct Mark {
    std::size_t numbers, rows, entries;
    double cost;
  };

  ActiveSet(const Problem& problem, Vector& x);

  // Build a row by add_entry(), then add() it with the amount by which it is violated.
  void add_entry(int variable, double coefficient) {
    if (coefficient != 0 && mobility_[variable] > 0) entries_.push_back({variable, coefficient});
  }
  // False if it contradicts the active rows; blockers() then lists those that it contradicts.
  bool add(Row row, double violation, Budget& budget);

  std::span<const Row> rows() const { return rows_; }
  template <class Visit>
  void blockers(Visit&& visit) const {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (rates_[i] < -kNegligible) visit(rows_[i]);
    }
  }

  // A stack of saved states.
  Mark save();
  void restore(const Mark& mark);
  void discard(const Mark& mark);

  double cost = 0;

 private:
  static constexpr double kNegligible = 1e-10;
  static std::size_t offset(std::size_t row) { return row * (row + 1) / 2; }
  std::span<const Entry> entries(const Row& row) const {
    return {entries_.data() + row.first, static_cast<std::size_t>(row.count)};
  }
  double find_direction(const Row& row);
  void drop(std::size_t index);

  const Vector& mobility_;
  Vector& x_;
  std::vector<Entry> entries_;
  std::size_t closed_ = 0;  // entries that belong to a row already
  std::vector<Row> rows_, saved_rows_;
  std::vector<double> factor_, saved_numbers_;  // the factor's lower triangle, row by row
  std::vector<double> column_, rates_;
  Vector direction_;
};

}  // namespace ontonet
