#pragma once

#include <pybind11/eigen.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "runtime/control.hpp"

namespace ontonet {

namespace py = pybind11;

void bind_builder(py::module_& module);
void bind_repair(py::module_& module);

// Raises on Ctrl-C, and calls progress(done, seconds, violation) unless that is None.
inline Control::Poll python_poll(py::handle progress) {
  return [progress](const Control& control) {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!progress.is_none())
      progress(control.done.load(), control.seconds(), control.violation.load());
  };
}

}  // namespace ontonet
