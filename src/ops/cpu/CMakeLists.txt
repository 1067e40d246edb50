if(MYNA_CPU_KERNELS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/without_kernels.cpp)
  target_link_libraries(myna_ops PRIVATE highway_headers)
  if(CMAKE_BUILD_TYPE STREQUAL Tsan)
    # Watching each load of these inner loops is too slow for tests with trained models.
    set_source_files_properties(simd/products.cpp simd/byte_products.cpp simd/attention.cpp TARGET_DIRECTORY myna_ops
                                PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
  endif()
else()
  set(sources without_kernels.cpp)
endif()
target_sources(myna_ops PRIVATE ${sources})
