#include "solver/walkways/walkways.hpp"

#include "bindings/module.hpp"
#include "runtime/require.hpp"

namespace ontonet {

// Footprint k has the next counts[k] corners. The start is the origin. Returns the misses, the ways
// and a table of cuts.
static auto plan_walkways(const Dense<double>& corners, const Dense<int>& counts,
                          const Dense<double>& radii, const Dense<int>& owners,
                          const Dense<bool>& blocks, Eigen::MatrixXd prices, double width,
                          double reach, double tolerance, const std::vector<int>& targets) {
  using namespace walkways;
  const auto count = counts.size();
  require(radii.size() == count && owners.size() == count && blocks.size() == count &&
              prices.rows() > 0 && prices.rows() == prices.cols() && width > 0 && reach >= 0,
          "the footprints' arrays do not fit");
  std::vector<Vec2> points;
  for (py::ssize_t k = 0; k + 1 < corners.size(); k += 2) points.emplace_back(corners.data() + k);
  Floor floor{{}, std::move(prices), Vec2::Zero(), width, tolerance};
  auto is_owner = [&](int owner) { return owner >= 0 && owner <= floor.room(); };
  require(std::ranges::all_of(targets, is_owner), "no such object");
  std::span<const Vec2> rest = points;
  for (py::ssize_t k = 0; k < count; ++k) {
    const int own = counts.data()[k];
    require(own > 0 && own <= std::ssize(rest) && is_owner(owners.data()[k]), "no such footprint");
    Footprint made{rest.first(own), radii.data()[k], owners.data()[k], blocks.data()[k]};
    for (const Vec2& corner : made.corners) {
      made.box.extend(Vec2(corner.array() - made.radius))
          .extend(Vec2(corner.array() + made.radius));
    }
    floor.footprints.push_back(made), rest = rest.subspan(own);
  }

  const py::gil_scoped_release released;
  const Plan found = plan(floor, targets, reach);
  Eigen::VectorXd misses(targets.size());
  std::vector<Eigen::MatrixXd> ways;
  for (const auto& [turns, miss] : found.ways) {
    misses[std::ssize(ways)] = miss;
    ways.emplace_back(Eigen::Matrix2Xd::Map(turns[0].data(), 2, std::ssize(turns)).transpose());
  }
  Eigen::MatrixXd cuts(found.cuts.size(), 7);
  for (int row = 0; const auto& [a, b, normal, shortfall, disc] : found.cuts)
    cuts.row(row++) << a, b, normal.x(), normal.y(), shortfall,
        disc.value_or(Vec2::Constant(NAN)).transpose();
  return std::tuple(std::move(misses), std::move(ways), std::move(cuts));
}

void bind_walkways(py::module_& module) { module.def("plan_walkways", plan_walkways); }

}  // namespace ontonet
