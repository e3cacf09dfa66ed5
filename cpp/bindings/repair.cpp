#include "solver/repair.hpp"

#include "bindings/module.hpp"
#include "model/order.hpp"
#include "runtime/parallel.hpp"
#include "solver/options.hpp"
#include "solver/warm_start.hpp"

namespace ontonet {
namespace {

py::list to_list(const std::vector<Finding>& findings) {
  py::list list;
  for (const auto& [rule, objects, amount, soft] : findings)
    list.append(py::make_tuple(rule, objects, amount, soft));
  return list;
}

template <auto kList, auto kField>
void bind_column(py::class_<Proposal>& type, const char* name) {
  using Value = std::remove_cvref_t<decltype((Evidence().*kList)[0].*kField)>;
  type.def_property(
      name,
      [](const Proposal& proposal) {
        std::vector<Value> column;
        for (const auto& item : proposal.evidence.*kList) column.push_back(item.*kField);
        return column;
      },
      [](Proposal& proposal, const std::vector<Value>& column) {
        for (std::size_t k = 0; auto& item : proposal.evidence.*kList)
          item.*kField = column.at(k++);
      });
}

// The two halves of a repair, so that tests can spoil what passes between them.
void bind_proposals(py::module_& module) {
  py::class_<Proposal> type(module, "Proposal");
  type.def_readwrite("x", &Proposal::x);
  bind_column<&Evidence::multipliers, &Multiplier::value>(type, "multipliers");
  bind_column<&Evidence::multipliers, &Multiplier::slot>(type, "slots");
  bind_column<&Evidence::nodes, &Node::ray>(type, "rays");
  bind_column<&Evidence::cases, &Case::node>(type, "cases");
  module.def("propose", [](const Problem& problem, std::string_view method) {
    Control control;
    return propose({problem, {control}, options::plan::kSearchWork}, method_named(method));
  });
  module.def("judge", [](const Problem& problem, const Proposal& proposal) {
    Control control;
    return to_tuple(judge(problem, proposal.x, proposal.evidence, {control}));
  });
}

}  // namespace

py::tuple to_tuple(Outcome&& outcome) {
  auto kept = std::make_unique<Outcome>(std::move(outcome));
  const py::capsule owner(
      kept.get(), "ontonet.outcome", +[](void* done) { delete static_cast<Outcome*>(done); });
  const Outcome& held = *kept.release();
  py::array_t<double> x(held.x.size(), held.x.data(), owner);
  return py::make_tuple(static_cast<int>(held.status), held.cost, held.max_violation,
                        held.lower_bound, held.methods, x, to_list(held.conflict), owner);
}

void bind_repair(py::module_& module) {
  module.attr("METHODS") = py::tuple(
      py::cast(std::vector<std::string>(std::begin(kMethodNames), std::end(kMethodNames))));
  py::class_<WarmStart>(module, "WarmStart");
  bind_proposals(module);

  module.def("recall", [](const Problem& problem, const Problem& before, const Vector& x,
                          py::handle memory, const Eigen::VectorXi& earlier) {
    static const Memory none;
    const Memory* kept =
        memory.is_none()
            ? &none
            : &py::reinterpret_borrow<py::capsule>(memory).get_pointer<Outcome>()->memory;
    return recall(problem, before, x, *kept,
                  {earlier.data(), static_cast<std::size_t>(earlier.size())});
  });

  module.def("repair", [](const Problem& problem, double tolerance, double time_limit,
                          double effort, int threads, py::handle warm, py::handle progress) {
    const WarmStart* start = warm.is_none() ? nullptr : warm.cast<const WarmStart*>();
    Control control(python_poll(progress));
    Outcome outcome;
    {
      const py::gil_scoped_release released;
      outcome = repair(problem, {control, threads, tolerance, time_limit, effort}, start);
    }
    return to_tuple(std::move(outcome));
  });

  module.def("repair_many", [](const std::vector<const Problem*>& problems, double tolerance,
                               double time_limit, double effort, int threads, py::handle progress) {
    const int count = static_cast<int>(problems.size());
    Control control(python_poll(progress));
    std::vector<Outcome> outcomes(count);
    {
      const py::gil_scoped_release released;
      parallel_for({control, threads}, count, [&](int index) {
        outcomes[index] = repair(*problems[index], {control, std::max(1, threads / count),
                                                    tolerance, time_limit, effort});
        ++control.done;
        control.interrupted();
      });
    }
    py::list results;
    for (Outcome& outcome : outcomes) results.append(to_tuple(std::move(outcome)));
    return results;
  });

  module.def("check",
             [](const Problem& problem, const std::optional<Vector>& x, double tolerance,
                int threads) -> py::object {
               if (x && x->size() != problem.start.size())
                 throw py::value_error("the state has the wrong size");
               Control control(python_poll(py::none()));
               std::optional<std::vector<Finding>> findings;
               {
                 const py::gil_scoped_release released;
                 findings = check(problem, x ? *x : by_id(problem, problem.start),
                                  {control, threads, tolerance});
               }
               return findings ? py::object(to_list(*findings)) : py::none();
             });
}

}  // namespace ontonet
