# One module for each instruction level, since two levels in one binary would share inline functions
# and crash older processors. The probe module tells Python which one to import.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

set(BEAMSTEP_LEVELS "${beamstep_levels}" CACHE STRING "Instruction levels to build, the fastest last")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(module|probe)[.]cpp$")
add_library(bindings OBJECT ${sources})
target_compile_features(bindings PRIVATE cxx_std_17)
target_include_directories(bindings PRIVATE ../include)
target_link_libraries(bindings PRIVATE pybind11::module)
set_target_properties(bindings PROPERTIES POSITION_INDEPENDENT_CODE ON)

foreach(level IN LISTS BEAMSTEP_LEVELS)
  beamstep_add_core(core_${level} ${level} STATIC)
  pybind11_add_module(_core_${level} NO_EXTRAS module.cpp $<TARGET_OBJECTS:bindings>)
  target_compile_definitions(_core_${level} PRIVATE
    BEAMSTEP_MODULE=_core_${level} BEAMSTEP_LEVEL="${level}")
  target_link_libraries(_core_${level} PRIVATE core_${level})
  install(TARGETS _core_${level} LIBRARY DESTINATION beamstep)
endforeach()

pybind11_add_module(_probe NO_EXTRAS probe.cpp)
list(JOIN BEAMSTEP_LEVELS " " built)
target_compile_definitions(_probe PRIVATE BEAMSTEP_BUILT_LEVELS="${built}")
if(avx2 IN_LIST beamstep_levels)
  target_compile_definitions(_probe PRIVATE BEAMSTEP_HAS_LEVELS)
endif()
install(TARGETS _probe LIBRARY DESTINATION beamstep)
