#include "solver/records/records.hpp"

#include "bindings/module.hpp"
#include "runtime/require.hpp"

namespace ontonet {
namespace {

using records::Records;

// Each row of the array is a column of the table.
records::Table<const double> table_of(const Records& rules, const Dense<double>& x) {
  require(x.ndim() == 2 && x.shape(0) == rules.width(), "a table has the wrong shape");
  require(x.shape(1) < std::numeric_limits<int>::max() / 2, "too many rows");
  return {x.data(), x.shape(1)};
}

template <class Work>
auto unlocked(int threads, double effort, Work&& work) {
  Control control(python_poll(py::none()));
  const py::gil_scoped_release released;
  return work(Context{control, threads, 0, kInfinity, effort});
}

// Rows of (row, rule), and the amounts.
py::tuple to_arrays(const std::vector<records::Breach>& breaches) {
  Dense<int> pairs({std::ssize(breaches), py::ssize_t(2)});
  Dense<double> amounts(std::ssize(breaches));
  int* pair = pairs.mutable_data();
  double* each = amounts.mutable_data();
  for (const auto& [row, rule, amount] : breaches) *pair++ = row, *pair++ = rule, *each++ = amount;
  return py::make_tuple(pairs, amounts);
}

}  // namespace

void bind_records(py::module_& module) {
  py::class_<Records>(module, "Records")
      .def(py::init([](std::shared_ptr<Structure> structure,
                       const std::vector<std::array<double, 6>>& facts,
                       const std::vector<std::array<double, 2>>& comparisons, py::capsule kernel) {
        std::vector<records::Column> columns;
        for (const auto& [unit, mobility, charge, scale, typical, precision] : facts)
          columns.push_back({unit, mobility, charge, scale, typical, precision});
        std::vector<records::Source> atoms;
        for (const auto& [margin, worth] : comparisons) atoms.push_back({kNone, margin, worth});
        return std::make_unique<Records>(structure, columns, atoms,
                                         *kernel.get_pointer<const dense::Kernel>());
      }))
      .def("repair",
           [](const Records& rules, const Dense<double>& given, double effort, int threads) {
             const auto x = table_of(rules, given);
             Dense<double> after({given.shape(0), x.rows}), cost(x.rows);
             Dense<std::int8_t> status(x.rows);
             const auto conflicts = unlocked(threads, effort, [&](const Context& context) {
               return rules.repair(x, {after.mutable_data(), x.rows}, status.mutable_data(),
                                   cost.mutable_data(), context);
             });
             return py::make_tuple(after, status, cost, to_arrays(conflicts)[0]);
           })
      .def("check",
           [](const Records& rules, const Dense<double>& given, int threads) {
             const auto x = table_of(rules, given);
             return to_arrays(unlocked(
                 threads, 1, [&](const Context& context) { return rules.check(x, context); }));
           })
      .def("contradiction", [](const Records& rules) {
        return unlocked(1, 1, [&](const Context& context) { return rules.contradiction(context); });
      });
}

}  // namespace ontonet
