# beamstep_add_core(target kind) builds the core as a library of that kind, or of the default one.
function(beamstep_add_core target kind)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${beamstep_SOURCE_DIR}/cpp/src/*.cpp)
  add_library(${target} ${kind} ${sources})
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${beamstep_SOURCE_DIR}/cpp/include>
    PRIVATE ${beamstep_SOURCE_DIR}/cpp/src)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> Threads::Threads)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  # Nothing reads errno, and without it a square root is one instruction. Eigen's AVX-512 packets
  # set off GCC 12's warning on uninitialised values.
  target_compile_options(${target} PRIVATE
    $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-fno-math-errno -Wall -Wextra>
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized -Wno-ignored-attributes>)
endfunction()
