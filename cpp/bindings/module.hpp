#pragma once

#include "bindings/python.hpp"
#include "solver/repair.hpp"

namespace ontonet {

void bind_builder(py::module_& module);
void bind_repair(py::module_& module);
void bind_logos(py::module_& module);

// (status, cost, max_violation, x, conflict, memory), where the memory is opaque.
py::tuple to_tuple(Outcome&& outcome);

}  // namespace ontonet
