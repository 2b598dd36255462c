# The C++ side of `python -m benchmarks interfaces`, which builds it.
cmake_minimum_required(VERSION 3.21)
project(beamstep_benchmarks LANGUAGES CXX)

add_subdirectory(.. beamstep)
add_executable(embedded embedded.cpp)
target_link_libraries(embedded PRIVATE beamstep::beamstep)
# A generator expression keeps Visual Studio and Xcode from adding a folder for the build type.
set_target_properties(embedded PROPERTIES RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}>)
