if(BUILD_SHARED_LIBS)
  message(FATAL_ERROR "The tests call hidden functions: configure with -DBUILD_SHARED_LIBS=OFF")
endif()
find_package(doctest CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(beamstep_tests ${sources})
# doctest's implementation must be the first to include its header.
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(beamstep_tests PRIVATE ../src)
target_compile_definitions(beamstep_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(beamstep_tests PRIVATE beamstep::beamstep doctest::doctest Threads::Threads)
# Optimising the tests themselves takes longer than it saves.
target_compile_options(beamstep_tests PRIVATE
  $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-O0 -Wall -Wextra>)
add_test(NAME beamstep_tests COMMAND beamstep_tests)
