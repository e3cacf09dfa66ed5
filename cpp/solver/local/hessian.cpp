#include "solver/local/hessian.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using namespace options::local;

template <template <int> class Spring, int Size>
void apply(const std::vector<Spring<Size>>& springs, const double* v, double* out) {
  using Block = Eigen::Matrix<double, Size, 1>;
  for (const auto& spring : springs) {
    const Eigen::Map<const Block> k(spring.k);
    const Block offset =
        Eigen::Map<const Block>(v + spring.a) - Eigen::Map<const Block>(v + spring.b);
    const Block force = spring.along * k.dot(offset) * k + spring.across * offset;
    Eigen::Map<Block>(out + spring.a) += force;
    Eigen::Map<Block>(out + spring.b) -= force;
  }
}

}  // namespace

void Hessian::reset(const Vector& mass) {
  mass_ = own_ = diagonal_ = mass;
  flat_.clear(), solid_.clear(), rows_.clear(), entries_.clear();
}

void Hessian::add_row(std::span<const Entry> gradient, double rho) {
  for (const auto& [variable, slope] : gradient) diagonal_[variable] += rho * square(slope);
  if (gradient.size() == 1) {
    own_[gradient[0].variable] += rho * square(gradient[0].coefficient);
    return;
  }
  Row row{static_cast<int>(entries_.size()), 0, rho, 0, 0};
  for (const Entry& entry : gradient) {
    if (entry.coefficient != 0 && mass_[entry.variable] > 0) entries_.push_back(entry), ++row.count;
  }
  rows_.push_back(row);
}

void Hessian::add_distance(std::span<const Entry> g, int block, double rho, double across) {
  for (const auto& [variable, slope] : g)
    diagonal_[variable] += rho * square(slope) + std::max(across, 0.0);
  const double along = rho - across;
  if (g.size() == 4 && block == 2) {
    flat_.push_back(
        {g[0].variable, g[2].variable, along, across, {g[0].coefficient, g[1].coefficient}});
  } else if (g.size() == 6 && block == 3) {
    solid_.push_back({g[0].variable,
                      g[3].variable,
                      along,
                      across,
                      {g[0].coefficient, g[1].coefficient, g[2].coefficient}});
  } else {
    rows_.push_back(
        {static_cast<int>(entries_.size()), static_cast<int>(g.size()), along, across, block});
    entries_.insert(entries_.end(), g.begin(), g.end());
  }
}

void Hessian::multiply(const Vector& v, Vector& out) const {
  out = own_.cwiseProduct(v);
  apply(flat_, v.data(), out.data());
  apply(solid_, v.data(), out.data());
  for (const Row& row : rows_) {
    const Entry* entries = entries_.data() + row.first;
    double sum = 0;
    for (int i = 0; i < row.count; ++i) sum += entries[i].coefficient * v[entries[i].variable];
    sum *= row.rho;
    for (int i = 0; i < row.count; ++i) out[entries[i].variable] += sum * entries[i].coefficient;
    for (int i = 0; i < row.block; ++i) {
      const int a = entries[i].variable,
                b = row.count > row.block ? entries[i + row.block].variable : kNone;
      const double force = row.across * (v[a] - (b == kNone ? 0 : v[b]));
      out[a] += force;
      if (b != kNone) out[b] -= force;
    }
  }
}

std::int64_t Hessian::solve(const Vector& gradient, double forcing, Vector& step) {
  inverse_ = (mass_.array() > 0).select(diagonal_.cwiseInverse(), 0);
  residual_ = -gradient;
  direction_ = inverse_.cwiseProduct(residual_);
  step.setZero(gradient.size());
  double size = residual_.dot(direction_);
  const double enough = square(forcing) * size;
  int iteration = 0;
  for (; iteration < kMostIterations && size > enough; ++iteration) {
    multiply(direction_, product_);
    const double curvature = direction_.dot(product_);
    const double plain = direction_.cwiseAbs2().dot(mass_);
    if (curvature < 0.02 * plain) {  // near a saddle: go downhill as if it were slightly convex
      step += size / (0.2 * plain) * direction_;
      break;
    }
    const double length = size / curvature;
    step += length * direction_;
    residual_ -= length * product_;
    const double next = residual_.cwiseAbs2().dot(inverse_);
    direction_ = inverse_.cwiseProduct(residual_) + next / size * direction_;
    size = next;
  }
  return (iteration + 1) *
         static_cast<std::int64_t>(flat_.size() + solid_.size() + entries_.size() / 2 +
                                   gradient.size()) /
         4;
}

}  // namespace ontonet
