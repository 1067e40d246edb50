# These compile few shaders, so they are quick even in software. `.ci/extended vulkan` runs the ops and the models.
add_library(faulty_layer MODULE faulty_layer.cpp)
target_link_libraries(faulty_layer PRIVATE vulkan_headers)
configure_file(faulty_layer.json faulty_layer.json COPYONLY)

add_executable(vulkan_tests module_test.cpp)
target_link_libraries(vulkan_tests PRIVATE myna_ops myna_test_support)
target_compile_definitions(vulkan_tests PRIVATE MYNA_LAYER_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(vulkan_tests faulty_layer)

# Only Vulkan's module is found there, whether or not there is one for CUDA.
file(CREATE_LINK ${PROJECT_BINARY_DIR}/libmyna-vulkan.so ${CMAKE_CURRENT_BINARY_DIR}/libmyna-vulkan.so SYMBOLIC)
add_test(NAME vulkan.Module COMMAND vulkan_tests)
