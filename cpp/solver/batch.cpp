#include "solver/batch.hpp"

#include "model/order.hpp"
#include "runtime/parallel.hpp"
#include "runtime/require.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

constexpr double kLargestCoordinate = 1e15;
constexpr double kUnsolved = std::numeric_limits<double>::quiet_NaN();

// Calls work(worker, begin, end) for blocks of rows, with one worker for each thread.
template <class Make, class Work>
void for_each_block(const Context& context, int count, const std::optional<DenseRules>& dense,
                    Make&& make, Work&& work) {
  constexpr double kRowCells = 2000;    // what any row costs, in cells of the rules
  constexpr double kThreadCells = 1e6;  // a thread takes longer to start than less work would
  int threads = context.threads, size = 1;
  if (dense) {
    const double cells = count * (kRowCells + dense->rows() * dense->rules.rows.width);
    threads = static_cast<int>(std::clamp<double>(cells / kThreadCells, 1, threads));
    size = std::clamp(count / threads / 4, 4, options::batch::kRowsPerTask);
  }
  const int blocks = (count + size - 1) / size;
  std::atomic<int> next = 0;
  parallel_for(context, std::min(threads, blocks), [&](int) {
    auto worker = make(std::min(size, count));
    for (int block; (block = next++) < blocks && !context.control.interrupted();)
      work(worker, block * size, std::min(count, (block + 1) * size));
  });
}

}  // namespace

Batch::Batch(std::shared_ptr<const Structure> structure, Constants constants,
             const dense::Kernel& kernel)
    : structure_(std::move(structure)), constants_(std::move(constants)), kernel_(kernel) {
  const auto& [sizes, radii, weights] = constants_.slots;
  const std::vector<double> origin(width());
  std::vector<double> plain(parameters());
  for (auto [first, like] : {std::pair(sizes, &constants_.sizes),
                             {radii, &constants_.radii},
                             {weights, &constants_.weights}}) {
    if (first == kNone) continue;
    require(first >= 0 && first + like->size() <= plain.size(), "no such parameter");
    std::ranges::copy(*like, plain.begin() + first);
  }
  const Values values =
      values_of({1, {origin.data(), origin.size()}, {plain.data(), plain.size()}}, 0);
  std::vector<Origin> origins;
  model_ = build(structure_, values, &origins);
  Control control;
  if (std::max({sizes, radii, weights}) == kNone && structure_->obstacles.empty() &&
      DenseRules::suits(model_))
    dense_.emplace(model_, origins, Context{control, 1, constants_.tolerance});
}

int Batch::matrix_rows() const {
  std::size_t count = 0;
  for (const Matrix& matrix : structure_->matrices) count += matrix.rows.size();
  return static_cast<int>(count);
}

Values Batch::values_of(const Inputs& in, int row) const {
  const auto parameters = in.parameters[row];
  auto either = [&](const std::vector<double>& constant, int first) {
    return first == kNone ? std::span(constant) : parameters.subspan(first, constant.size());
  };
  const Constants& c = constants_;
  return {in.x[row], either(c.sizes, c.slots.sizes),     either(c.radii, c.slots.radii),
          c.yaw,     either(c.weights, c.slots.weights), parameters,
          {}};
}

bool Batch::is_valid(const Inputs& in, int row) const {
  auto array = [](std::span<const double> numbers) {
    return Eigen::ArrayXd::Map(numbers.data(), std::ssize(numbers));
  };
  const auto x = array(in.x[row]), values = array(in.parameters[row]);
  // The dense method has only bounds for parameters, and a sum is quicker than comparisons.
  if (dense_ && x.abs().sum() + values.abs().sum() <= kLargestCoordinate) return true;
  return (x.abs() <= kLargestCoordinate).all() && (values >= array(constants_.least)).all() &&
         (values <= array(constants_.most)).all();
}

// What one thread keeps from row to row.
class Batch::Worker {
 public:
  Worker(const Batch& batch, const Inputs& in, const Context& context, int rows)
      : batch_(batch), in_(in), context_(context.serial()) {
    if (batch.dense_) block = batch.dense_->make_block(rows);
  }

  // A convex problem keeps its terms, and their order, while only x changes.
  const Problem& problem_of(int row) {
    if (!batch_.model_.is_convex() || (in_.parameters.stride > 0 && batch_.parameters() > 0) ||
        batch_.model_.traits.curved || batch_.model_.turning() ||
        !batch_.structure_->obstacles.empty())
      return *(problem_ = batch_.problem_of(in_, row));
    if (!problem_) {
      const std::vector<double> origin(batch_.width());
      problem_ = batch_.problem_of({1, {origin.data(), origin.size()}, in_.parameters}, 0);
    }
    problem_->start = from_ids(*problem_, Vector::Map(in_.x[row].data(), batch_.width()));
    return *problem_;
  }

  Outcome solve_alone(int row, double search_work) {
    return repair_row(problem_of(row), context_, search_work, workspace_);
  }

  void solve(int begin, int end, const Outputs& out, double search_work) {
    if (batch_.dense_) solve_together(begin, end);
    for (int row = begin; row < end; ++row) {
      const auto y = out.y[row], tape = out.tape[row];
      dense::Claim claim{Status::unknown, kUnsolved};
      if (!batch_.is_valid(in_, row)) {
        std::ranges::fill(y, kUnsolved), std::ranges::fill(tape, kUnsolved);
      } else if (batch_.dense_ && claims_[row - begin].status == Status::optimal) {
        claim = claims_[row - begin];
        std::copy_n(block.y[row - begin], y.size(), y.begin());
        std::copy_n(block.multipliers[row - begin], tape.size(), tape.begin());
        batch_.dense_->mark_equalities(block, row - begin, tape);
      } else {
        const Outcome outcome = solve_alone(row, search_work);
        claim = {outcome.status, outcome.cost};
        const int dim = batch_.model_.dim;
        for (int object = 0; object * dim < std::ssize(y); ++object)
          std::copy_n(&outcome.x[object * batch_.model_.stride], dim, &y[object * dim]);
        for (std::size_t k = 0; k < tape.size(); ++k)
          tape[k] = batch_.dense_ ? kUnsolved : outcome.x[k];
        context_.control.interrupted();
      }
      out.status[row] = static_cast<std::int8_t>(claim.status), out.cost[row] = claim.cost;
    }
    context_.control.done += end - begin;
  }

  dense::Block block;

 private:
  void solve_together(int begin, int end) {
    const DenseRules& dense = *batch_.dense_;
    block.count = end - begin;
    for (int k = 0; k < block.count; ++k) {
      std::ranges::copy(in_.x[begin + k], block.x[k]);
      if (k >= bounded_ || in_.parameters.stride > 0)
        dense.set_bounds(in_.parameters[begin + k], block.lower[k], block.upper[k]);
    }
    bounded_ = std::max(bounded_, block.count);
    batch_.kernel_.propose(dense.rules, block);
    for (int k = 0; k < block.count; ++k) dense.snap(block, k);
    claims_.resize(block.count);
    batch_.kernel_.check(dense.rules, block, claims_.data());
  }

  const Batch& batch_;
  const Inputs& in_;
  const Context context_;
  std::optional<Problem> problem_;
  Workspace workspace_;
  std::vector<dense::Claim> claims_;
  int bounded_ = 0;  // rows of the block whose bounds have been set
};

void Batch::solve(const Inputs& in, const Outputs& out, double search_work,
                  const Context& context) const {
  for_each_block(
      context, in.count, dense_, [&](int rows) { return Worker(*this, in, context, rows); },
      [&](Worker& worker, int begin, int end) { worker.solve(begin, end, out, search_work); });
}

Outcome Batch::explain(const Inputs& in, int row, const Context& context) const {
  require(is_valid(in, row), "the row has a number that is out of range");
  return repair(problem_of(in, row), context);
}

template <class OnBlock, class OnRow>
void Batch::differentiate(const Solved& in, const Context& context, OnBlock&& on_block,
                          OnRow&& on_row) const {
  const Context serial = context.serial();
  auto work = [&](Worker& worker, int begin, int end) {
    std::vector<int> together;
    for (int row = begin; row < end; ++row) {
      if (!is_legal(static_cast<Status>(in.status[row])) || !is_valid(in, row)) continue;
      if (dense_ && !std::isnan(in.tape[row][0])) {
        std::ranges::copy(in.tape[row],
                          worker.block.multipliers[static_cast<int>(together.size())]);
        together.push_back(row);
        continue;
      }
      const Vector again =
          dense_ ? worker.solve_alone(row, options::plan::kSearchWork).x : Vector();
      const Values values = values_of(in, row);
      Derivative derivative(structure_, values, constants_.slots,
                            dense_ ? std::span(again.data(), again.size()) : in.tape[row], serial);
      on_row(row, derivative);
    }
    worker.block.count = static_cast<int>(together.size());
    if (!together.empty()) on_block(worker.block, together);
  };
  for_each_block(
      context, in.count, dense_, [&](int rows) { return Worker(*this, in, context, rows); }, work);
}

// On its face, the dense method is linear in x and the bounds.
void Batch::push_forward(const Solved& in, Rows<const double> dx, Rows<const double> dparameters,
                         Rows<double> dy, const Context& context) const {
  auto on_block = [&](dense::Block& block, std::span<const int> rows) {
    for (int k = 0; k < block.count; ++k) {
      std::ranges::copy(dx[rows[k]], block.x[k]);
      dense_->change_bounds(in.tape[rows[k]], dparameters[rows[k]], block.lower[k]);
    }
    kernel_.propose_on_face(dense_->rules, block);
    for (int k = 0; k < block.count; ++k) std::copy_n(block.y[k], width(), dy[rows[k]].begin());
  };
  differentiate(in, context, on_block, [&](int row, Derivative& derivative) {
    derivative.push_forward(dx[row], dparameters[row], dy[row]);
  });
}

// And it is symmetric: from W·dy, with no bounds, it finds W·dx, and −(the rates by the bounds).
void Batch::pull_back(const Solved& in, Rows<const double> dy, Rows<double> dx,
                      Rows<double> dparameters, const Context& context) const {
  auto on_block = [&](dense::Block& block, std::span<const int> rows) {
    const auto size = static_cast<Eigen::Index>(width());
    std::fill_n(block.lower[0], block.count * block.lower.stride, 0.0);
    for (int k = 0; k < block.count; ++k)
      Vector::Map(block.x[k], size) =
          Vector::Map(dy[rows[k]].data(), size).cwiseProduct(model_.mobility);
    kernel_.propose_on_face(dense_->rules, block);
    for (int k = 0; k < block.count; ++k) {
      Vector::Map(dx[rows[k]].data(), size) =
          Vector::Map(dy[rows[k]].data(), size) + Vector::Map(block.pull[k], size);
      dense_->pull_from_bounds(in.tape[rows[k]], block.multipliers[k], dparameters[rows[k]]);
    }
  };
  differentiate(in, context, on_block, [&](int row, Derivative& derivative) {
    derivative.pull_back(dy[row], dx[row], dparameters[row]);
  });
}

void Batch::find_turns(const Solved& in, Rows<double> radians) const {
  for (int row = 0; row < in.count && model_.turning(); ++row) {
    if (!is_valid(in, row)) continue;
    read_turns(problem_of(in, row), in.tape[row], radians[row]);
  }
}

void Batch::find_multipliers(const Solved& in, Rows<double> multipliers,
                             const Context& context) const {
  auto on_block = [&](dense::Block& block, std::span<const int> rows) {
    for (int k = 0; k < block.count; ++k) {
      for (int index = 0; index < dense_->rows(); ++index) {
        const DenseRules::Row& source = dense_->sources[index];
        if (source.matrix_row != kNone)
          multipliers[rows[k]][source.matrix_row] += source.rate * block.multipliers[k][index];
      }
    }
  };
  differentiate(in, context, on_block, [&](int row, Derivative& derivative) {
    derivative.write_multipliers(multipliers[row]);
  });
}

}  // namespace ontonet
