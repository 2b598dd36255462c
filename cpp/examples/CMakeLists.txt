# A project of its own, which uses an installed beamstep.
cmake_minimum_required(VERSION 3.21)
# CXX also lets a C program link the static library, which needs the C++ runtime.
project(beamstep_examples LANGUAGES C CXX)

find_package(beamstep 0.1 CONFIG REQUIRED)

add_executable(diabetes_cpp diabetes.cpp)
target_link_libraries(diabetes_cpp PRIVATE beamstep::beamstep)

add_executable(diabetes_c diabetes.c)
target_link_libraries(diabetes_c PRIVATE beamstep::beamstep)
