// Many inputs under one structure. Each row has its own status, and its answer does not depend on
// the other rows, or on the threads.
#pragma once

#include "solver/dense_rules.hpp"
#include "solver/derivative.hpp"
#include "solver/repair.hpp"

namespace ontonet {

// A table with a row for each input or, with a stride of 0, one for all.
template <class Number>
struct Rows {
  Number* data;
  std::size_t width, stride = width;

  std::span<Number> operator[](std::size_t row) const { return {data + row * stride, width}; }
};

// By how much each object has turned, from a state in the scene's order.
inline void read_turns(const Problem& problem, std::span<const double> x,
                       std::span<double> radians) {
  for (const Body& body : problem.bodies) {
    if (body.turns) radians[body.id] = wrap(x[problem.variable(body.id, problem.dim)] / body.arm);
  }
}

class Batch {
 public:
  // The values that are the same for every row, and the range of each parameter.
  struct Constants {
    std::vector<double> sizes, radii, yaw, weights;
    ValueSlots slots;
    std::vector<double> least, most;
    double tolerance = 0;
  };
  struct Inputs {
    int count;
    Rows<const double> x, parameters;
  };
  // The tape holds what a derivative needs of a solve.
  struct Outputs {
    Rows<double> y, tape;
    std::int8_t* status;
    double* cost;
  };
  struct Solved : Inputs {
    Rows<const double> tape;
    const std::int8_t* status;
  };

  Batch(std::shared_ptr<const Structure> structure, Constants constants,
        const dense::Kernel& kernel);

  int objects() const { return structure_->count; }
  int width() const { return structure_->count * structure_->dim; }
  int parameters() const { return static_cast<int>(constants_.least.size()); }
  int tape_width() const { return dense_ ? dense_->rows() : structure_->count * model_.stride; }
  int matrix_rows() const;
  double tolerance() const { return constants_.tolerance; }
  // Whether y is piecewise affine in x and the parameters.
  bool is_affine() const { return !model_.traits.curved && constants_.slots.weights == kNone; }

  // A row with a number that is out of range, or none, is `unknown`, and its answer is NaN.
  void solve(const Inputs& in, const Outputs& out, double search_work,
             const Context& context) const;
  // One row again, with its conflict.
  Outcome explain(const Inputs& in, int row, const Context& context) const;
  // The problem of one row.
  Problem problem_of(const Inputs& in, int row) const {
    return build(structure_, values_of(in, row));
  }

  // A row that is not legal gets zeros.
  void push_forward(const Solved& in, Rows<const double> dx, Rows<const double> dparameters,
                    Rows<double> dy, const Context& context) const;
  void pull_back(const Solved& in, Rows<const double> dy, Rows<double> dx, Rows<double> dparameters,
                 const Context& context) const;
  void find_multipliers(const Solved& in, Rows<double> multipliers, const Context& context) const;
  void find_turns(const Solved& in, Rows<double> radians) const;

 private:
  class Worker;

  Values values_of(const Inputs& in, int row) const;
  bool is_valid(const Inputs& in, int row) const;
  // Visits the legal rows: on_block(block, rows) for those that the dense method solved, with
  // their multipliers in the block; then on_row(row, derivative) for each of the others.
  template <class OnBlock, class OnRow>
  void differentiate(const Solved& in, const Context& context, OnBlock&& on_block,
                     OnRow&& on_row) const;

  std::shared_ptr<const Structure> structure_;
  Constants constants_;
  const dense::Kernel& kernel_;
  Problem model_;  // at the origin, with plain parameters
  std::optional<DenseRules> dense_;
};

}  // namespace ontonet
