myna_layer(blocks myna_core)
# The searches vectorise, and without fused multiply-adds they give the same bytes on every processor.
target_compile_options(myna_blocks PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=off)
