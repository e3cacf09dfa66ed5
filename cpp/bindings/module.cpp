#include "bindings/module.hpp"

PYBIND11_MODULE(_core, module) {
  module.doc() = "The C++ core of ontonet. Not a public interface.";
  ontonet::bind_builder(module);
  ontonet::bind_repair(module);
  ontonet::bind_logos(module);
}
