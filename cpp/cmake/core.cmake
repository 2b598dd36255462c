# The instruction levels of the target processor, the fastest last.
set(processor ${CMAKE_SYSTEM_PROCESSOR})
if(CMAKE_OSX_ARCHITECTURES)
  set(processor "${CMAKE_OSX_ARCHITECTURES}")
endif()
set(beamstep_levels baseline)
if(processor MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND beamstep_levels avx2 avx512)
endif()

set(beamstep_flags_baseline "")
if(MSVC)
  set(beamstep_flags_avx2 /arch:AVX2)
  set(beamstep_flags_avx512 /arch:AVX512)
else()
  set(beamstep_flags_avx2 -mavx2 -mfma -mbmi -mbmi2)
  set(beamstep_flags_avx512 ${beamstep_flags_avx2}
    -mavx512f -mavx512dq -mavx512cd -mavx512bw -mavx512vl)
endif()

# beamstep_add_core(target level [STATIC]) builds the core, without its C interface.
function(beamstep_add_core target level)
  if(NOT level IN_LIST beamstep_levels)
    message(FATAL_ERROR "The instruction level '${level}' is not among: ${beamstep_levels}")
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${beamstep_SOURCE_DIR}/cpp/src/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/cpp/src/c/[^/]*$")
  add_library(${target} ${ARGN} ${sources})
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
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized -Wno-ignored-attributes>
    $<$<CXX_COMPILER_ID:MSVC>:/bigobj>
    ${beamstep_flags_${level}})
endfunction()
