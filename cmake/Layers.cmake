# Parsing these headers is much of a small file's compile time. Precompiling them pays from a few files on.
function(myna_precompile target sources)
  list(LENGTH sources count)
  if(count GREATER 3)
    target_precompile_headers(${target} PRIVATE <algorithm> <cmath> <filesystem> <fmt/format.h> <functional> <map>
                              <memory> <optional> <ranges> <span> <string> <variant> <vector> ${ARGN})
  endif()
endfunction()

# myna_layer(NAME LIBRARY...) makes the static library myna_NAME from the sources under the current folder, but for
# subfolders that have a CMakeLists.txt of their own.
function(myna_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  file(GLOB others RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  list(TRANSFORM others REPLACE "CMakeLists.txt" "")
  foreach(excluded IN LISTS others ITEMS "main\\.cpp$")
    list(FILTER sources EXCLUDE REGEX "^${excluded}")
  endforeach()
  add_library(myna_${name} STATIC ${sources})
  target_include_directories(myna_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(myna_${name} PUBLIC ${ARGN})
  # Option structs are written with designated initializers that leave most fields at their defaults.
  target_compile_options(myna_${name} PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wno-missing-field-initializers>)
  # GCC 12 raises these inside its own std::string, std::vector and std::function.
  target_compile_options(
    myna_${name} PUBLIC $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict -Wno-free-nonheap-object -Wno-maybe-uninitialized>)
  myna_precompile(myna_${name} "${sources}")
endfunction()

# myna_layer_tests(NAME LIBRARY...) makes the program NAME_tests from the sources under the current folder.
function(myna_layer_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE myna_${name} myna_test_support ${ARGN})
  # The code under test is optimised in its own library; the tests compile a third faster like this.
  target_compile_options(${name}_tests PRIVATE $<$<CONFIG:Release>:-O1>)
  myna_precompile(${name}_tests "${sources}" <gmock/gmock.h> <random>)
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()
