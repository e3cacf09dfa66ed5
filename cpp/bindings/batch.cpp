#include "solver/batch.hpp"

#include "bindings/module.hpp"
#include "runtime/parallel.hpp"
#include "runtime/require.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using Table = const Dense<double>&;

// One row may stand for all.
Rows<const double> rows_of(Table table, int count, int width) {
  require(table.ndim() == 2 && table.shape(1) == width &&
              (table.shape(0) == count || table.shape(0) == 1),
          "a table has the wrong shape");
  return {table.data(), std::size_t(width), table.shape(0) == 1 ? 0 : std::size_t(width)};
}

struct Result {
  Result(int count, int width, bool zeroed)
      : array({count, width}), rows{array.mutable_data(), std::size_t(width)} {
    if (zeroed) std::fill_n(rows.data, array.size(), 0.0);
  }
  Dense<double> array;
  Rows<double> rows;
};

Batch::Inputs inputs_of(const Batch& batch, Table x, Table parameters) {
  require(x.ndim() == 2 && x.shape(0) < std::numeric_limits<int>::max() / 2, "too many rows");
  const int count = static_cast<int>(x.shape(0));
  return {count, rows_of(x, count, batch.width()), rows_of(parameters, count, batch.parameters())};
}

Batch::Solved solved_of(const Batch& batch, Table x, Table parameters,
                        const Dense<std::int8_t>& status, Table tape) {
  const Batch::Inputs inputs = inputs_of(batch, x, parameters);
  require(status.size() == inputs.count, "a table has the wrong shape");
  return {inputs, rows_of(tape, inputs.count, batch.tape_width()), status.data()};
}

template <class Work>
void without_gil(const Batch& batch, int threads, double effort, Work&& work) {
  Control control(python_poll(py::none()));
  const py::gil_scoped_release released;
  work(Context{control, threads, batch.tolerance(), kInfinity, effort});
}

}  // namespace

void bind_batch(py::module_& module) {
  using Numbers = const Maybe<double>&;
  using Statuses = const Dense<std::int8_t>&;
  py::class_<Batch>(module, "Batch")
      .def(py::init([](std::shared_ptr<Structure> structure, Numbers sizes, Numbers radii,
                       Numbers yaw, Numbers weights, std::array<int, 3> slots, Numbers least,
                       Numbers most, double tolerance, py::capsule kernel) {
        auto own = [](Numbers given) {
          return std::vector(flat(given).begin(), flat(given).end());
        };
        require(flat(least).size() == flat(most).size(), "the ranges differ in length");
        return std::make_unique<Batch>(structure,
                                       Batch::Constants{own(sizes),
                                                        own(radii),
                                                        own(yaw),
                                                        own(weights),
                                                        {slots[0], slots[1], slots[2]},
                                                        own(least),
                                                        own(most),
                                                        tolerance},
                                       *kernel.get_pointer<const dense::Kernel>());
      }))
      .def_property_readonly("tape_width", &Batch::tape_width)
      .def_property_readonly("is_affine", &Batch::is_affine)
      .def(
          "solve",
          [](const Batch& batch, Table x, Table parameters, bool thorough, double effort,
             int threads) {
            const Batch::Inputs in = inputs_of(batch, x, parameters);
            Result y(in.count, batch.width(), false), tape(in.count, batch.tape_width(), false);
            Dense<std::int8_t> status(in.count);
            Dense<double> cost(in.count);
            const Batch::Outputs out{y.rows, tape.rows, status.mutable_data(), cost.mutable_data()};
            const double work = thorough ? options::plan::kSearchWork : options::batch::kSearchWork;
            without_gil(batch, threads, effort,
                        [&](const Context& context) { batch.solve(in, out, work, context); });
            return py::make_tuple(y.array, status, cost, tape.array);
          })
      .def("copy",  // on one thread, it would take a fifth of the time of a large batch
           [](const Batch& batch, Table given, int threads) {
             constexpr py::ssize_t kPart = 1 << 18;
             Dense<double> copy(std::vector(given.shape(), given.shape() + given.ndim()));
             const auto from = flat(given);
             double* to = copy.mutable_data();
             without_gil(batch, threads, 1, [&](const Context& context) {
               parallel_for(context, static_cast<int>((std::ssize(from) + kPart - 1) / kPart),
                            [&](int part) {
                              const auto rest = from.subspan(part * kPart);
                              std::copy_n(rest.begin(), std::min(kPart, std::ssize(rest)),
                                          to + part * kPart);
                            });
             });
             return copy;
           })
      .def("explain",
           [](const Batch& batch, Table x, Table parameters, double effort) {
             const Batch::Inputs in = inputs_of(batch, x, parameters);
             require(in.count == 1, "expected one row");
             Outcome outcome;
             without_gil(batch, 1, effort,
                         [&](const Context& context) { outcome = batch.explain(in, 0, context); });
             return to_tuple(std::move(outcome));
           })
      .def("push_forward",
           [](const Batch& batch, Table x, Table parameters, Statuses status, Table tape, Table dx,
              Table dparameters, int threads) {
             const Batch::Solved in = solved_of(batch, x, parameters, status, tape);
             const auto changes = rows_of(dx, in.count, batch.width());
             const auto more = rows_of(dparameters, in.count, batch.parameters());
             Result dy(in.count, batch.width(), true);
             without_gil(batch, threads, 1, [&](const Context& context) {
               batch.push_forward(in, changes, more, dy.rows, context);
             });
             return dy.array;
           })
      .def("pull_back",
           [](const Batch& batch, Table x, Table parameters, Statuses status, Table tape, Table dy,
              int threads) {
             const Batch::Solved in = solved_of(batch, x, parameters, status, tape);
             const auto changes = rows_of(dy, in.count, batch.width());
             Result dx(in.count, batch.width(), true),
                 dparameters(in.count, batch.parameters(), true);
             without_gil(batch, threads, 1, [&](const Context& context) {
               batch.pull_back(in, changes, dx.rows, dparameters.rows, context);
             });
             return py::make_tuple(dx.array, dparameters.array);
           })
      .def("turns",
           [](const Batch& batch, Table x, Table parameters, Statuses status, Table tape) {
             const Batch::Solved in = solved_of(batch, x, parameters, status, tape);
             Result turns(in.count, batch.objects(), true);
             batch.find_turns(in, turns.rows);
             return turns.array;
           })
      .def("multipliers", [](const Batch& batch, Table x, Table parameters, Statuses status,
                             Table tape, int threads) {
        const Batch::Solved in = solved_of(batch, x, parameters, status, tape);
        Result multipliers(in.count, batch.matrix_rows(), true);
        without_gil(batch, threads, 1, [&](const Context& context) {
          batch.find_multipliers(in, multipliers.rows, context);
        });
        return multipliers.array;
      });
}

}  // namespace ontonet
