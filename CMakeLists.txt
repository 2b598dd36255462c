cmake_minimum_required(VERSION 3.20)
project(beamstep VERSION 0.1.0 LANGUAGES CXX)

option(BEAMSTEP_PYTHON "Build the Python extension instead of the library" ${SKBUILD})
option(BEAMSTEP_TESTS "Build the C++ tests, which need doctest" OFF)

# The suffix is where the cmeel-eigen wheel puts Eigen in an isolated Python build.
find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(Threads REQUIRED)
include(cpp/cmake/core.cmake)

if(BEAMSTEP_PYTHON)
  add_subdirectory(cpp/bindings)
else()
  beamstep_add_core(beamstep "")
  add_library(beamstep::beamstep ALIAS beamstep)
endif()
