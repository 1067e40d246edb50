myna_layer(ops myna_core myna_blocks)
# A multiply and an add fuse only where a kernel says so. Otherwise two kernels with the same formula could differ.
target_compile_options(myna_ops PRIVATE -O3 -ffp-contract=off -fno-math-errno)

add_subdirectory(cpu)
add_subdirectory(gpu)
if(MYNA_CUDA)
  add_subdirectory(cuda)
  add_dependencies(myna_ops myna_cuda) # Whatever can open the module has it.
endif()
if(MYNA_VULKAN)
  add_subdirectory(vulkan)
  add_dependencies(myna_ops myna_vulkan)
endif()
