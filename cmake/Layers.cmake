# Parsing these headers is much of a small file's compile time. Precompiling them pays from a few files on.
function(myna_precompile target sources)
  list(LENGTH sources count)
  if(count GREATER 3)
    target_precompile_headers(${target} PRIVATE <algorithm> <cmath> <filesystem> <fmt/format.h> <functional> <map>
                              <memory> <optional> <ranges> <span> <string> <variant> <vector> ${ARGN})
  endif()
endfunction()

# With MYNA_UNITY=1 in the environment, sources are compiled in groups. That makes a clean build much quicker, and a
# rebuild after an edit slower. The groups are chosen when CMake runs, so the choice is not kept in its cache.
function(myna_unify target sources)
  if(NOT "$ENV{MYNA_UNITY}")
    return()
  endif()
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]")
  execute_process(COMMAND python3 -B scripts/unity_groups.py ${sources} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  OUTPUT_VARIABLE groups OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" groups "${groups}")
  foreach(group IN LISTS groups)
    string(REPLACE "|" ";" members "${group}")
    list(FIND groups "${group}" number)
    set_source_files_properties(${members} PROPERTIES UNITY_GROUP group${number})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes a source that a group includes for a header, whose classes should hold no private types.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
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
  if(NOT name MATCHES "^(blocks|ops)$") # The kernels are always compiled as users get them.
    myna_unify(myna_${name} "${sources}")
  endif()
endfunction()

# myna_layer_tests(NAME LIBRARY...) makes the program NAME_tests from the sources under the current folder.
function(myna_layer_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE myna_${name} myna_test_support ${ARGN})
  # The code under test is optimised in its own library; the tests compile a third faster like this.
  target_compile_options(${name}_tests PRIVATE $<$<CONFIG:Release>:-O1>)
  myna_precompile(${name}_tests "${sources}" <gmock/gmock.h> <random>)
  myna_unify(${name}_tests "${sources}")
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()
