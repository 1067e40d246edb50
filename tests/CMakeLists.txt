if(CMAKE_CROSSCOMPILING)
  # The installed GoogleTest is built for the host, but Debian ships its sources too.
  set(MYNA_GOOGLETEST_SOURCES /usr/src/googletest CACHE PATH "GoogleTest's sources, for cross-compiling")
  set(INSTALL_GTEST OFF CACHE BOOL "")
  add_subdirectory(${MYNA_GOOGLETEST_SOURCES} googletest EXCLUDE_FROM_ALL SYSTEM)
else()
  find_package(GTest REQUIRED)
endif()
include(GoogleTest)

add_library(myna_test_support STATIC support/files.cpp)
target_include_directories(myna_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(myna_test_support PRIVATE MYNA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(myna_test_support PUBLIC myna_core GTest::gmock GTest::gtest_main)

list(REMOVE_ITEM layers dsp) # Held to its oracle in asr, as Whisper's features.
foreach(layer IN LISTS layers)
  if(layer STREQUAL "server")
    continue() # Tested from outside, below.
  endif()
  add_subdirectory(${layer})
endforeach()
if(MYNA_CUDA_EMULATOR)
  add_subdirectory(cuda)
endif()
if(MYNA_VULKAN)
  add_subdirectory(vulkan)
endif()

# OpenAI's own package and a browser drive `myna serve`, and the Python package is run from the build tree.
# scripts/setup installs pytest there.
if("server" IN_LIST layers)
  set(MYNA_PYTEST ${PROJECT_SOURCE_DIR}/.cache/test/bin/pytest CACHE FILEPATH "pytest, with tests/requirements.txt")
  file(GLOB python_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
  if(NOT TARGET myna_python)
    list(FILTER python_tests EXCLUDE REGEX "^python/")
  endif()
  set(environment MYNA_DEVICE=cpu MYNA_PROGRAM=$<TARGET_FILE:myna> PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  foreach(file IN LISTS python_tests)
    string(REGEX REPLACE "/test_(.*)\\.py" ".\\1" name ${file})
    add_test(NAME ${name} COMMAND ${MYNA_PYTEST} --quiet -rs ${CMAKE_CURRENT_SOURCE_DIR}/${file})
    # One thread, since another test runs beside it.
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment};MYNA_THREADS=1")
  endforeach()
endif()
