#include "solver/labels/labels.hpp"

#include "bindings/module.hpp"
#include "runtime/require.hpp"

namespace ontonet {

// `ink` is indexed by y and then x. A row of the table has a text's two corners, and its anchor.
// Returns a row for each label: its move, and its fate.
static Eigen::MatrixX3i place_labels(const Dense<bool>& ink,
                                     const Eigen::Matrix<double, Eigen::Dynamic, 6>& table,
                                     const Vec2& margin, double longest) {
  using namespace labels;
  require(ink.ndim() == 2 && (margin.array() > 0 && margin.array() < 1e3).all() && longest >= 0 &&
              (table.array().abs() < 1e8).all() &&
              (table.middleCols<2>(2).array() >= table.leftCols<2>().array()).all(),
          "the labels' arrays do not fit");
  const labels::Cell size(ink.shape(1), ink.shape(0));
  Sheet sheet{size, Bitmap(size), margin, longest};
  const bool* cell = ink.data();
  for (int y = 0; y < size.y(); ++y) {
    for (int x = 0; x < size.x(); ++x) {
      if (*cell++) sheet.ink.flip({x, y}, {1, 1});
    }
  }
  std::vector<Label> given;
  for (const auto& row : table.rowwise())
    given.push_back({{Vec2(row.head<2>()), Vec2(row.segment<2>(2))}, row.tail<2>()});

  Control control(python_poll(py::none()));
  const py::gil_scoped_release released;
  Eigen::MatrixX3i found(table.rows(), 3);
  for (int row = 0; const auto& [move, fate] : place(sheet, given, control))
    found.row(row++) << move.transpose(), static_cast<int>(fate);
  return found;
}

void bind_labels(py::module_& module) { module.def("place_labels", place_labels); }

}  // namespace ontonet
