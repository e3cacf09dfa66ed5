#include "bindings/module.hpp"

// The builds of the network and of the dense method that this processor can run, the fastest last.
static std::vector<std::string> instruction_sets() {
  std::vector<std::string> names{"baseline"};
#ifdef ONTONET_X86_LEVELS
#define HAS __builtin_cpu_supports
  if (!(HAS("avx2") && HAS("fma"))) return names;
  names.push_back("avx2");
  if (HAS("avx512f") && HAS("avx512dq") && HAS("avx512vl")) names.push_back("avx512");
#endif
  return names;
}

PYBIND11_MODULE(_core, module) {
  module.doc() = "The C++ core of ontonet. Not a public interface.";
  ontonet::bind_model(module);
  ontonet::bind_repair(module);
  ontonet::bind_batch(module);
  ontonet::bind_records(module);
  ontonet::bind_logos(module);
  ontonet::bind_walkways(module);
  ontonet::bind_labels(module);
  module.def("instruction_sets", instruction_sets);
}
