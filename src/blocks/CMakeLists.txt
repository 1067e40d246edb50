myna_layer(blocks myna_core)
# The searches vectorise, and without fused multiply-adds they give the same bytes on every processor.
target_compile_options(myna_blocks PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=off)
# Clang leaves the loop in Fitter::extent scalar, and would warn of it.
target_compile_options(myna_blocks PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
