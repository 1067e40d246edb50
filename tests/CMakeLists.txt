find_package(GTest REQUIRED)
include(GoogleTest)

add_library(myna_test_support STATIC support/files.cpp)
target_include_directories(myna_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(myna_test_support PRIVATE MYNA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(myna_test_support PUBLIC myna_core GTest::gmock GTest::gtest_main)

foreach(layer IN LISTS layers)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${layer}/CMakeLists.txt)
    add_subdirectory(${layer})
  endif()
endforeach()
