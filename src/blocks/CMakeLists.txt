myna_layer(blocks myna_core)
# The searches vectorise, and without fused multiply-adds they give the same bytes on every processor. Clang leaves the
# loop in Fitter::extent scalar, and would warn of it.
set(myna_search_options -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=off
                        $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed> CACHE INTERNAL "")
target_compile_options(myna_blocks PRIVATE ${myna_search_options})
