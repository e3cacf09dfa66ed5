// What all the bindings share.
#pragma once

#include <pybind11/eigen.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
#include <span>

#include "runtime/control.hpp"

namespace ontonet {

namespace py = pybind11;

// Any other layout or type is copied into this one.
template <class Number>
using Dense = py::array_t<Number, py::array::c_style | py::array::forcecast |
                                      py::detail::npy_api::NPY_ARRAY_ALIGNED_>;

template <class Number>
std::span<const Number> flat(const Dense<Number>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class Number>
using Maybe = std::optional<Dense<Number>>;

template <class Number>
std::span<const Number> flat(const Maybe<Number>& array) {
  return array ? flat(*array) : std::span<const Number>();
}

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
