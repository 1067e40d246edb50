# What the modules for CUDA and Vulkan share. Each has its own copy, since a module cannot call into the program.
add_library(myna_gpu STATIC EXCLUDE_FROM_ALL half_range.cpp ../backend.cpp)
target_link_libraries(myna_gpu PUBLIC myna_core myna_blocks)
target_compile_options(myna_gpu PRIVATE -O3)
