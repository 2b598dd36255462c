# The library for embedding, static or shared by BUILD_SHARED_LIBS, and its CMake package.
beamstep_add_core(beamstep ${BEAMSTEP_LEVEL})
add_library(beamstep::beamstep ALIAS beamstep)
target_sources(beamstep PRIVATE cpp/src/c/interface.cpp cpp/src/c/translate.cpp)
# Before version 1, each minor release may change the binary interface.
set_target_properties(beamstep PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(BUILD_SHARED_LIBS)
  target_compile_definitions(beamstep PUBLIC BEAMSTEP_SHARED)
endif()

if(BEAMSTEP_INSTALL)
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/beamstep)
  install(TARGETS beamstep EXPORT beamstep-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY cpp/include/beamstep TYPE INCLUDE)
  install(EXPORT beamstep-targets NAMESPACE beamstep:: DESTINATION ${package_folder})
  write_basic_package_version_file(beamstep-config-version.cmake COMPATIBILITY SameMinorVersion)
  install(FILES cpp/cmake/beamstep-config.cmake ${PROJECT_BINARY_DIR}/beamstep-config-version.cmake
    DESTINATION ${package_folder})
endif()
