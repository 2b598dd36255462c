// The entry point of one instruction level's module. The other bindings are compiled once for all.
#include <pybind11/pybind11.h>

namespace beamstep::bindings {
void bind_all(pybind11::module_& module);
}

PYBIND11_MODULE(BEAMSTEP_MODULE, module) {
  module.attr("instruction_level") = BEAMSTEP_LEVEL;
  beamstep::bindings::bind_all(module);
}
