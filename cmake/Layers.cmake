# myna_layer(NAME LIBRARY...) makes the static library myna_NAME from the sources under the current folder.
function(myna_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(myna_${name} STATIC ${sources})
  target_include_directories(myna_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(myna_${name} PUBLIC ${ARGN})
  # Option structs are written with designated initializers that leave most fields at their defaults.
  target_compile_options(myna_${name} PUBLIC -Wall -Wextra -Wno-missing-field-initializers)
endfunction()

# myna_layer_tests(NAME LIBRARY...) makes the program NAME_tests from the sources under the current folder.
function(myna_layer_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE myna_${name} myna_test_support ${ARGN})
  # The code under test is optimised in its own library; the tests compile a third faster like this.
  target_compile_options(${name}_tests PRIVATE $<$<CONFIG:Release>:-O1>)
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()
