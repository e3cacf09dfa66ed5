#include "bindings/module.hpp"
#include "logos/loop.hpp"
#include "logos/operators.hpp"
#include "runtime/parallel.hpp"

namespace ontonet {
namespace {

using States =
    Eigen::Ref<const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

LogosSettings read_settings(const py::dict& from) {
  auto number = [&](const char* key) { return from[key].cast<double>(); };
  auto whole = [&](const char* key) { return from[key].cast<int>(); };
  auto flag = [&](const char* key) { return from[key].cast<bool>(); };
  return {{number("data"), number("physics"), number("logic")},
          number("beta"),
          number("alpha"),
          number("tolerance"),
          whole("steps"),
          flag("normalise"),
          flag("clip_gradient"),
          flag("clip_states"),
          flag("physics_start"),
          flag("gate"),
          flag("projection"),
          static_cast<Target>(whole("target")),
          number("curvature"),
          static_cast<Curvature>(whole("curvature_method")),
          whole("seed")};
}

// (a value for each given edge or for each node, the number of loops)
py::tuple curvature(int nodes, const Dense<std::int64_t>& ends, const Dense<double>& weights,
                    const Dense<double>& node_weights, int method, bool of_nodes, int threads) {
  Control control(python_poll(py::none()));
  Vector values;
  int loops = 0;
  {
    const py::gil_scoped_release released;
    const Graph graph(nodes, flat(ends));
    values = graph.curvature(static_cast<Curvature>(method),
                             weights.size() ? graph.merge(flat(weights)) : Vector(),
                             flat(node_weights), {control, threads});
    values = of_nodes ? graph.node_means(values) : graph.spread(values);
    loops = graph.loops();
  }
  return py::make_tuple(std::move(values), loops);
}

// (outcome, parts, violation before the projection, trace, states)
py::tuple logos(const Task& task, const py::dict& chosen, int keep_every) {
  const LogosSettings settings = read_settings(chosen);
  Control control(python_poll(py::none()));
  LogosRun run;
  {
    const py::gil_scoped_release released;
    run = run_logos(task, settings, keep_every, {control});
  }
  return py::make_tuple(to_tuple(std::move(run.outcome)), run.parts, run.violation,
                        py::array_t<double>(6 * run.trace.size(), run.trace[0].data()),
                        py::array_t<double>(run.states.size(), run.states.data()));
}

// For each of the settings on each task: the three parts, the largest violation, and the steps.
Eigen::MatrixXd score(const std::vector<const Task*>& tasks, const std::vector<py::dict>& chosen,
                      int threads) {
  std::vector<LogosSettings> settings;
  for (const py::dict& one : chosen) settings.push_back(read_settings(one));
  Eigen::MatrixXd scores(settings.size() * tasks.size(), 5);
  Control control(python_poll(py::none()));
  const py::gil_scoped_release released;
  parallel_for({control, threads}, static_cast<int>(scores.rows()), [&](int index) {
    const LogosRun run =
        run_logos(*tasks[index % tasks.size()], settings[index / tasks.size()], 0, {control});
    scores.row(index) << run.parts.matrix().transpose(), run.outcome.max_violation,
        static_cast<double>(run.trace.size() - 1);
    control.interrupted();
  });
  return scores;
}

}  // namespace

void bind_logos(py::module_& module) {
  py::class_<Task>(module, "Task")
      .def(py::init([](std::shared_ptr<Problem> problem, const Vector& references,
                       const Vector& anchors, std::vector<bool> physical,
                       const Dense<std::int64_t>& edges) {
        return Task(std::move(problem), references, anchors, std::move(physical), flat(edges));
      }));
  module.def("curvature", &curvature);
  module.def("logos", &logos);
  module.def("score", &score);
  module.def("delta_gain", py::vectorize(&delta_gain));
  module.def("affinity_weight", py::vectorize(&affinity_weight));
  module.def("affinities", [](const States& states, const Dense<std::int64_t>& edges) {
    const auto ends = flat(edges);
    if (std::ranges::any_of(ends, [&](auto node) { return node < 0 || node >= states.rows(); }))
      throw py::value_error("no such node");
    return Vector(Vector::NullaryExpr(ends.size() / 2, [&](Eigen::Index k) {
      return affinity(states.row(ends[2 * k]), states.row(ends[2 * k + 1]));
    }));
  });
}

}  // namespace ontonet
