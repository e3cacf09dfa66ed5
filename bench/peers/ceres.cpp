// Ceres as a peer: sparse Levenberg-Marquardt inside an augmented Lagrangian, with analytic
// Jacobians.
#include <ceres/ceres.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

namespace {

// A row keeps f within [lower, upper], where f is |x_a − x_b| if axis < 0, and otherwise
// x_a − x_b on that axis, or x_a alone if b < 0.
struct Row {
  double lower, upper, load;
  int a, b, axis, unused;
};

double measure(const Row& row, const double* a, const double* b, int dim, double* slope) {
  std::fill_n(slope, dim, 0.0);
  if (row.axis >= 0) {
    slope[row.axis] = 1;
    return a[row.axis] - (b ? b[row.axis] : 0);
  }
  double sum = 1e-300;
  for (int k = 0; k < dim; ++k) sum += (a[k] - b[k]) * (a[k] - b[k]);
  const double length = std::sqrt(sum);
  for (int k = 0; k < dim; ++k) slope[k] = (a[k] - b[k]) / length;
  return length;
}

struct Penalty : ceres::CostFunction {
  Penalty(const Row& row, int dim, const double& rho) : row(row), dim(dim), rho(rho) {
    set_num_residuals(1);
    mutable_parameter_block_sizes()->assign(row.b < 0 ? 1 : 2, dim);
  }
  bool Evaluate(const double* const* x, double* residual, double** jacobians) const override {
    double slope[3];
    const double y = measure(row, x[0], row.b < 0 ? nullptr : x[1], dim, slope) - row.load / rho;
    const double miss = y - std::clamp(y, row.lower, row.upper), root = std::sqrt(rho);
    const double active = miss != 0 || row.lower == row.upper ? root : 0;
    residual[0] = root * miss;
    for (int side = 0; jacobians && side < (row.b < 0 ? 1 : 2); ++side) {
      for (int k = 0; jacobians[side] && k < dim; ++k)
        jacobians[side][k] = (side ? -active : active) * slope[k];
    }
    return true;
  }
  const Row& row;
  int dim;
  const double& rho;
};

struct Anchor : ceres::CostFunction {
  Anchor(const double* start, int dim) : start(start), dim(dim) {
    set_num_residuals(dim);
    mutable_parameter_block_sizes()->assign(1, dim);
  }
  bool Evaluate(const double* const* x, double* residual, double** jacobians) const override {
    for (int k = 0; k < dim; ++k) residual[k] = x[0][k] - start[k];
    for (int k = 0; jacobians && jacobians[0] && k < dim * dim; ++k)
      jacobians[0][k] = k % (dim + 1) == 0;
    return true;
  }
  const double* start;
  int dim;
};

}  // namespace

// Returns the seconds spent solving. Without `anchored` it is plain least squares on the rows.
extern "C" double solve(int count, int dim, const double* start, double* x, const bool* pinned,
                        int row_count, Row* rows, double* rho, bool anchored, double seconds) {
  ceres::Problem problem;
  for (int i = 0; i < count; ++i) {
    problem.AddParameterBlock(x + i * dim, dim);
    if (anchored) problem.AddResidualBlock(new Anchor(start + i * dim, dim), nullptr, x + i * dim);
    if (pinned[i]) problem.SetParameterBlockConstant(x + i * dim);
  }
  for (Row* row = rows; row < rows + row_count; ++row) {
    std::vector<double*> blocks{x + row->a * dim};
    if (row->b >= 0) blocks.push_back(x + row->b * dim);
    problem.AddResidualBlock(new Penalty(*row, dim, *rho), nullptr, blocks);
  }
  ceres::Solver::Options options;
  options.linear_solver_type =
      count <= 30 ? ceres::DENSE_NORMAL_CHOLESKY : ceres::SPARSE_NORMAL_CHOLESKY;
  options.sparse_linear_algebra_library_type =
      count * dim < 20000 && dim < 3 ? ceres::EIGEN_SPARSE : ceres::SUITE_SPARSE;
  options.logging_type = ceres::SILENT;
  options.max_num_iterations = anchored ? 15 : 100;
  options.function_tolerance = anchored ? 1e-5 : 1e-10;
  options.gradient_tolerance = 1e-7;
  options.max_solver_time_in_seconds = seconds;

  const auto began = std::chrono::steady_clock::now();
  auto elapsed = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  };
  double before = INFINITY;
  for (int round = 0; round < (anchored ? 60 : 1) && elapsed() < seconds; ++round) {
    ceres::Solver::Summary summary;
    ceres::Solve(options, &problem, &summary);
    double worst = 0, slope[3];
    for (Row* row = rows; row < rows + row_count; ++row) {
      const double f =
          measure(*row, x + row->a * dim, row->b < 0 ? nullptr : x + row->b * dim, dim, slope);
      const double y = f - row->load / *rho;
      worst = std::max({worst, row->lower - f, f - row->upper});
      row->load = *rho * (std::clamp(y, row->lower, row->upper) - y);
    }
    if (worst <= 1e-6) break;
    if (worst > 0.1 * before) *rho = std::min(*rho * 5, 1e8);
    options.function_tolerance = std::max(options.function_tolerance / 10, 1e-12);
    options.parameter_tolerance = 1e-14;
    before = worst;
  }
  return elapsed();
}
