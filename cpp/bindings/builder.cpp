#include "model/builder.hpp"

#include "bindings/module.hpp"

namespace ontonet {

void bind_builder(py::module_& module) {
  using Rows = Eigen::Ref<const Table>;
  using Column = Eigen::Ref<const Vector>;
  py::class_<Problem, std::shared_ptr<Problem>>(module, "Problem")
      .def_readonly("stride", &Problem::stride);

  // The methods that add terms broadcast their arguments, as NumPy does.
  py::class_<Builder>(module, "Builder")
      .def(py::init([](Rows positions, Rows mobility, Rows sizes, Column radii, Column yaw,
                       Column turn_mobility, Eigen::Ref<const Indices> classes, int space,
                       double spacing, double state_spacing) {
        return Builder({positions, mobility, sizes, radii, yaw, turn_mobility, classes, space,
                        spacing, state_spacing});
      }))
      .def("begin_rule", &Builder::begin_rule)
      .def("obstacle", &Builder::obstacle)
      .def("span", py::vectorize(&Builder::span))
      .def("plane", py::vectorize(&Builder::plane))
      .def("difference", py::vectorize(&Builder::difference))
      .def("radial", py::vectorize(&Builder::radial))
      .def("gap", py::vectorize(&Builder::gap))
      .def("apart", py::vectorize(&Builder::apart))
      .def("in_ball", py::vectorize(&Builder::in_ball))
      .def("heading", py::vectorize(&Builder::heading))
      .def("bearing", py::vectorize(&Builder::bearing))
      .def("exempt", py::vectorize(&Builder::exempt))
      .def("linear", &Builder::linear)
      .def("custom",
           [](Builder& builder, const Indices& objects, py::function function, const Vector& lower,
              const Vector& upper) {
             // The last owner may let go on any thread.
             const std::shared_ptr<py::function> held(new py::function(std::move(function)),
                                                      [](py::function* done) {
                                                        const py::gil_scoped_acquire gil;
                                                        delete done;
                                                      });
             const int rows = static_cast<int>(lower.size());
             auto call = [held, rows](const Vector& inputs, Vector& values, Vector& gradients) {
               const py::gil_scoped_acquire gil;
               std::tie(values, gradients) =
                   (*held)(Vector(inputs)).cast<std::pair<Vector, Vector>>();
               if (values.size() != rows || gradients.size() != inputs.size())
                 throw py::value_error("a custom rule returned the wrong sizes");
             };
             builder.custom(objects, {rows, {}, call}, lower, upper);
           })
      .def("spacing", &Builder::spacing)
      .def("begin_choices", &Builder::begin_choices)
      .def("begin_option", &Builder::begin_option)
      .def("end_choices", &Builder::end_choices)
      .def("finish", [](Builder& builder) { return std::make_shared<Problem>(builder.finish()); });
}

}  // namespace ontonet
