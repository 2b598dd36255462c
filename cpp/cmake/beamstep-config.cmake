# Eigen is compiled into the library, so its users do not need it.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/beamstep-targets.cmake)
