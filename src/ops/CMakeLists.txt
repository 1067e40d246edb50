myna_layer(ops myna_core myna_blocks)
target_link_libraries(myna_ops PRIVATE highway_headers)
# A multiply and an add fuse only where a kernel says so. Otherwise two kernels with the same formula could differ.
target_compile_options(myna_ops PRIVATE -O3 -ffp-contract=off -fno-math-errno)
