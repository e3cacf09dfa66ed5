#pragma once

#include "bindings/python.hpp"
#include "solver/repair.hpp"

namespace ontonet {

void bind_model(py::module_& module);
void bind_repair(py::module_& module);
void bind_batch(py::module_& module);
void bind_records(py::module_& module);
void bind_logos(py::module_& module);
void bind_walkways(py::module_& module);
void bind_labels(py::module_& module);

// (status, cost, max_violation, lower_bound, methods, x, conflict, memory), where the memory is
// opaque.
py::tuple to_tuple(Outcome&& outcome);

}  // namespace ontonet
