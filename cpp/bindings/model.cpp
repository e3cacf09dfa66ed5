#include "model/builder.hpp"
#include "model/evaluate.hpp"
#include "model/order.hpp"
#include "model/spacing.hpp"

#include "bindings/module.hpp"
#include "runtime/require.hpp"
#include "solver/batch.hpp"

namespace ontonet {
namespace {

// One number for every statement of a call, or a list with one each. Numbers skip NumPy.
template <class Number>
class Column {
 public:
  Column(Number value) : one_(value) {}
  Column(py::handle given) {
    if (PyLong_CheckExact(given.ptr()) || PyFloat_CheckExact(given.ptr())) {
      one_ = given.cast<Number>();
      return;
    }
    const Dense<Number> array(py::reinterpret_borrow<py::object>(given));
    list_ = flat(array), size = list_.size(), owner_ = array;
    if (size == 1) one_ = list_[0];
  }
  Number operator[](std::size_t k) const { return size == 1 ? one_ : list_[k]; }
  std::size_t size = 1;

 private:
  Number one_{};
  std::span<const Number> list_;
  py::object owner_;
};

struct Columns {
  Column<int> a, b = kNone, first = 0, second = 0;
  Column<double> lower = -kInfinity, upper = kInfinity, nx = 0.0, ny = 0.0;
};

std::size_t common_size(std::initializer_list<std::size_t> sizes) {
  std::size_t count = 1;
  for (std::size_t size : sizes) {
    require(size == 1 || count == 1 || size == count, "the arrays differ in length");
    if (size != 1) count = size;
  }
  return count;
}

void add_all(Structure& structure, Statement shared, const Columns& columns) {
  const auto& [a, b, first, second, lower, upper, nx, ny] = columns;
  const std::size_t count = common_size(
      {a.size, b.size, first.size, second.size, lower.size, upper.size, nx.size, ny.size});
  if (count > structure.statements.capacity())
    structure.statements.reserve(structure.statements.size() + count);
  for (std::size_t k = 0; k < count; ++k) {
    shared.a = a[k], shared.b = b[k], shared.first = first[k], shared.second = second[k];
    shared.lower = lower[k], shared.upper = upper[k], shared.nx = nx[k], shared.ny = ny[k];
    structure.add(shared);
  }
}

// A bound is a number for each row or, as a Python range, the slots of a parameter. Rows beyond
// those have none, unless one number may stand for `all`.
struct Bound {
  explicit Bound(py::handle given, bool all = false)
      : first_slot(PyRange_Check(given.ptr()) ? given.attr("start").cast<int>() : kNone),
        slots(first_slot == kNone ? 0 : static_cast<int>(py::len(given))),
        values(first_slot == kNone ? Column<double>(given) : 0.0),
        shared(all && values.size == 1) {}

  int slot(int row) const { return row < slots ? first_slot + row : kNone; }
  double value(int row, double none) const {
    return first_slot != kNone || !(shared || std::size_t(row) < values.size) ? none : values[row];
  }

  int first_slot, slots;
  Column<double> values;
  bool shared;
};

// Whole bodies lie between the corners, which may be shorter than a state.
void add_box(Structure& structure, const Dense<int>& members, py::handle lower_corner,
             py::handle upper_corner) {
  const Bound lower(lower_corner), upper(upper_corner);
  for (int axis = 0; axis < structure.dim; ++axis) {
    Statement span{.verb = Verb::span,
                   .first = axis,
                   .lower = lower.value(axis, -kInfinity),
                   .upper = upper.value(axis, kInfinity),
                   .reach_a = -1,
                   .lower_slot = lower.slot(axis),
                   .upper_slot = upper.slot(axis)};
    if (span.lower == -kInfinity && span.upper == kInfinity && span.lower_slot == kNone &&
        span.upper_slot == kNone)
      continue;
    for (int member : flat(members)) span.a = member, structure.add(span);
  }
}

void add_room(Structure& structure, const Dense<int>& members, py::handle lower_corner,
              py::handle upper_corner, const std::vector<Vec2>& corners) {
  const Bound lower(lower_corner), upper(upper_corner);
  Room room{{flat(members).begin(), flat(members).end()}, {}, {}, corners};
  if (!std::ranges::is_sorted(room.members)) std::ranges::sort(room.members);
  for (int k = 0; k < 3; ++k)
    room.lower[k] = lower.value(k, -kInfinity), room.upper[k] = upper.value(k, kInfinity);
  structure.add(std::move(room));
}

// Rows in compressed form. With `each`, they apply to each member's state in turn; otherwise their
// columns run through the members' states. Returns a row that is empty and cannot hold, or kNone.
int add_rows(Structure& structure, const Dense<int>& row_starts, const Dense<int>& row_columns,
             const Dense<double>& row_values, py::handle lower_bounds, py::handle upper_bounds,
             const std::optional<Dense<int>>& objects, bool each) {
  const auto starts = flat(row_starts), columns = flat(row_columns);
  const auto values = flat(row_values);
  const Bound lower(lower_bounds, true), upper(upper_bounds, true);
  const int dim = structure.dim,
            count = objects ? static_cast<int>(objects->size()) : structure.count;
  require(!starts.empty() && starts[0] >= 0 && std::ranges::is_sorted(starts) &&
              starts.back() <= std::ssize(columns) && columns.size() == values.size(),
          "the matrix's arrays differ in length");
  Matrix matrix;
  const int copies = each ? count : 1, height = static_cast<int>(starts.size()) - 1;
  require(static_cast<double>(copies) * (starts.back() + height) < 1e9,
          "a matrix may have at most a billion entries");
  matrix.rows.reserve(copies * height), matrix.entries.reserve(copies * starts.back());
  for (int copy = 0; copy < copies; ++copy) {
    for (int row = 0; row < height; ++row) {
      for (int at = starts[row]; at < starts[row + 1]; ++at) {
        int column = columns[at] + (each ? copy * dim : 0);
        require(columns[at] >= 0 && columns[at] < (each ? dim : count * dim), "no such column");
        if (objects) column = objects->data()[column / dim] * dim + column % dim;
        matrix.entries.push_back({column, values[at]});
      }
      const Matrix::Row bounds{lower.value(row, -kInfinity), upper.value(row, kInfinity),
                               lower.slot(row), upper.slot(row), 0};
      if (!matrix.end_row(bounds) && (bounds.lower > 0 || bounds.upper < 0)) return row;
    }
  }
  structure.add(std::move(matrix));
  return kNone;
}

void add_custom(Structure& structure, const std::vector<int>& objects, py::function function,
                const Vector& lower, const Vector& upper) {
  // The last owner may let go on any thread.
  const std::shared_ptr<py::function> held(new py::function(std::move(function)),
                                           [](py::function* done) {
                                             const py::gil_scoped_acquire gil;
                                             delete done;
                                           });
  auto call = [held, rows = lower.size()](const Vector& inputs, Vector& values, Vector& gradients) {
    const py::gil_scoped_acquire gil;
    std::tie(values, gradients) = (*held)(Vector(inputs)).cast<std::pair<Vector, Vector>>();
    if (values.size() != rows || gradients.size() != inputs.size())
      throw py::value_error("a custom rule returned the wrong sizes");
  };
  structure.add(Function{objects, lower, upper, call});
}

// Lists and tuples of Python's own numbers, in up to two even levels, are quicker without NumPy.
bool read_plain(PyObject* given, std::size_t level, std::vector<py::ssize_t>& shape,
                std::vector<double>& numbers) {
  if (PyFloat_CheckExact(given)) numbers.push_back(PyFloat_AS_DOUBLE(given));
  if (PyLong_CheckExact(given)) {
    int overflow = 0;
    numbers.push_back(static_cast<double>(PyLong_AsLongLongAndOverflow(given, &overflow)));
    if (overflow) return false;
  }
  if (PyFloat_CheckExact(given) || PyLong_CheckExact(given)) return level == shape.size();
  if (level == 2 || !(PyList_CheckExact(given) || PyTuple_CheckExact(given))) return false;
  const std::span items(PySequence_Fast_ITEMS(given), PySequence_Fast_GET_SIZE(given));
  if (level == shape.size() && numbers.empty()) shape.push_back(std::ssize(items));
  return level < shape.size() && shape[level] == std::ssize(items) && !items.empty() &&
         std::ranges::all_of(
             items, [&](PyObject* item) { return read_plain(item, level + 1, shape, numbers); });
}

// A read-only copy as doubles; or None, unless it is an array of numbers that are all in the range,
// or equal to `open_end` if that is not 0.
py::object numbers_within(py::handle given, double low, double high, double open_end) {
  auto checked = [&](std::vector<py::ssize_t> shape,
                     std::span<const double> numbers) -> py::object {
    if (!std::ranges::all_of(numbers, [&](double v) {
          return (v >= low && v <= high) || (v == open_end && v != 0);
        }))
      return py::none();
    Dense<double> copy(std::move(shape));
    std::ranges::copy(numbers, copy.mutable_data());
    py::detail::array_proxy(copy.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
    return copy;
  };
  std::vector<py::ssize_t> shape;
  if (std::vector<double> plain; read_plain(given.ptr(), 0, shape, plain))
    return checked(std::move(shape), plain);
  const py::array array = py::array::ensure(given);
  if (!array || std::string_view("biuf").find(array.dtype().kind()) == std::string_view::npos)
    return py::none();
  const Dense<double> numbers(array);
  return checked({numbers.shape(), numbers.shape() + numbers.ndim()}, flat(numbers));
}

void bind_structure(py::module_& module) {
  using H = py::handle;
  auto reaching = [](Verb verb, int reach_a, int reach_b, bool in_frame) {
    return Statement{.verb = verb,
                     .reach_a = static_cast<std::int8_t>(reach_a),
                     .reach_b = static_cast<std::int8_t>(reach_b),
                     .in_frame = in_frame};
  };
  using Prism = std::tuple<std::vector<Vec2>, double, double, bool>;
  py::class_<Shape, std::shared_ptr<Shape>>(module, "Shape")
      .def(py::init([](const std::vector<Prism>& prisms, std::vector<Vec2> hull, double volume,
                       std::shared_ptr<Shape> outside) {
        std::vector<Piece> pieces;
        for (const Prism& prism : prisms) {
          const auto& [corners, bottom, top, covers_seam] = prism;
          pieces.push_back({corners, bottom, top, covers_seam});
        }
        return std::make_shared<Shape>(std::move(pieces), std::move(hull), volume, outside);
      }));
  py::class_<Structure, std::shared_ptr<Structure>>(module, "Structure")
      .def(py::init([](int count, int dim, int space, const Maybe<bool>& locked,
                       const Maybe<bool>& turns, const Maybe<int>& classes) {
        return std::make_shared<Structure>(count, dim, space, flat(locked), flat(turns),
                                           flat(classes));
      }))
      .def("shapes",
           [](Structure& s, const std::vector<std::shared_ptr<Shape>>& shapes) {
             require(!s.finished && std::ssize(shapes) == s.count && s.space > 1 && s.space < 4,
                     "the shapes do not fit");
             s.shapes.assign(shapes.begin(), shapes.end());
           })
      .def("begin_rule", &Structure::begin_rule)
      .def("span",
           [=](Structure& s, H a, H b, H axis, H lower, H upper, int reach_a, int reach_b,
               bool in_frame) {
             add_all(s, reaching(Verb::span, reach_a, reach_b, in_frame),
                     {.a = a, .b = b, .first = axis, .lower = lower, .upper = upper});
           })
      .def("plane",
           [=](Structure& s, H a, H b, H nx, H ny, H lower, H upper, int reach_a, int reach_b,
               bool in_frame) {
             add_all(s, reaching(Verb::plane, reach_a, reach_b, in_frame),
                     {a, b, 0, 0, lower, upper, nx, ny});
           })
      .def("difference",
           [](Structure& s, H a, H axis_a, H b, H axis_b, H lower, H upper) {
             add_all(s, {Verb::difference}, {a, b, axis_a, axis_b, lower, upper});
           })
      .def("radial",
           [](Structure& s, H a, H b, H first, H count, H lower, H upper) {
             add_all(s, {Verb::radial}, {a, b, first, count, lower, upper});
           })
      .def("gap",
           [](Structure& s, H a, H b, H lower, H upper) {
             add_all(s, {Verb::gap}, {.a = a, .b = b, .lower = lower, .upper = upper});
           })
      .def("apart", [](Structure& s, H a, H b,
                       H gap) { add_all(s, {Verb::apart}, {.a = a, .b = b, .lower = gap}); })
      .def("parted", [](Structure& s, H a, H b,
                        H gap) { add_all(s, {Verb::parted}, {.a = a, .b = b, .lower = gap}); })
      .def("in_shape", [](Structure& s, H a,
                          H b) { add_all(s, {Verb::in_shape}, {.a = a, .b = b, .lower = 0.0}); })
      .def("in_ball", [](Structure& s, H a, H b) { add_all(s, {Verb::in_ball}, {a, b}); })
      .def("heading",
           [](Structure& s, H a, H b, H degrees, H leeway) {
             add_all(s, {Verb::heading}, {.a = a, .b = b, .upper = leeway, .nx = degrees});
           })
      .def("bearing",
           [](Structure& s, H a, H b, H leeway) {
             add_all(s, {Verb::bearing}, {.a = a, .b = b, .upper = leeway});
           })
      .def("whole", [](Structure& s, H a, H axis,
                       H step) { add_all(s, {Verb::whole}, {.a = a, .first = axis, .nx = step}); })
      .def("never", [](Structure& s, H a) { add_all(s, {Verb::never}, {a}); })
      .def("exempt",
           [](Structure& s, H first, H second, bool contained) {
             const Column<int> a = first, b = second;
             for (std::size_t k = 0; k < common_size({a.size, b.size}); ++k)
               s.exempt(a[k], b[k], contained);
           })
      .def("obstacle",
           [](Structure& s, const Vec3& centre, const Vec3& half, double degrees,
              unsigned char open) { return s.add(Obstacle{centre, half, degrees, open}); })
      .def("zone",
           [](Structure& s, const Vec2& centre, std::shared_ptr<Shape> shape) {
             return s.add(Obstacle{{centre.x(), centre.y(), 0}, Vec3::Zero(), 0, 0, shape});
           })
      .def("anchors",
           [](Structure& s, const Dense<int>& members) {
             const int first = s.count + static_cast<int>(s.obstacles.size());
             for (int member : flat(members))
               s.add(Obstacle{Vec3::Zero(), Vec3::Zero(), 0, 0, {}, member});
             return first;
           })
      .def("begin_strip", &Structure::begin_strip)
      .def("end_strip", &Structure::end_strip)
      .def("box", add_box)
      .def("room", add_room)
      .def("rows", add_rows)
      .def("custom", add_custom)
      .def("group", [](Structure& s, const Dense<int>& members, const std::vector<int>& allowed,
                       const std::vector<int>& sets,
                       double gap) { s.add_group(flat(members), allowed, sets, gap); })
      .def("begin_choices", &Structure::begin_choices)
      .def("begin_option", &Structure::begin_option)
      .def("end_choices", &Structure::end_choices)
      .def("finish", &Structure::finish);
}

}  // namespace

void bind_model(py::module_& module) {
  bind_structure(module);
  using Numbers = const Maybe<double>&;
  py::class_<Problem, std::shared_ptr<Problem>>(module, "Problem")
      .def(py::init([](std::shared_ptr<Structure> structure, const Dense<double>& positions,
                       Numbers sizes, Numbers radii, Numbers yaw, Numbers weights, Numbers moves) {
        return std::make_shared<Problem>(build(structure, {flat(positions),
                                                           flat(sizes),
                                                           flat(radii),
                                                           flat(yaw),
                                                           flat(weights),
                                                           {},
                                                           flat(moves)}));
      }))
      .def_readonly("stride", &Problem::stride)
      .def("hard_bounds",
           [](const Problem& problem) {
             auto [lowest, highest] = problem.hard_bounds();
             return std::pair(by_id(problem, lowest), by_id(problem, highest));
           })
      .def("positions",
           [](const Problem& problem, const Dense<double>& x) {
             require(x.size() == problem.start.size(), "the state has the wrong size");
             Dense<double> table({problem.structure->count, problem.dim});
             for (int object = 0; object < problem.structure->count; ++object)
               std::copy_n(x.data() + problem.variable(object, 0), problem.dim,
                           table.mutable_data(object));
             return table;
           })
      .def("turns", [](const Problem& problem, const Vector& x) {
        require(x.size() == problem.start.size(), "the state has the wrong size");
        Vector turns = Vector::Zero(problem.structure->count);
        read_turns(problem, {x.data(), std::size_t(x.size())},
                   {turns.data(), std::size_t(turns.size())});
        return turns;
      });
  module.def("linearise", &linearise);
  module.def("numbers_within", numbers_within);
  module.def("typical_spacing", [](const Dense<double>& table) {
    require(table.ndim() == 2 && table.shape(1) > 0, "expected a table");
    const int width = static_cast<int>(table.shape(1));
    return typical_spacing(flat(table), width, 0, width);
  });
}

}  // namespace ontonet
