myna_layer_tests(ops)

# The targets that are left out cut their ops as one of the others does.
foreach(threads 7 64)
  add_test(NAME ops.WithThreads${threads} COMMAND ops_tests --gtest_filter=-*sse2:*avx2_vnni:*avx512:*neon_dot:*neon_i8mm:*AnyThreads*)
  set_tests_properties(ops.WithThreads${threads} PROPERTIES ENVIRONMENT MYNA_TEST_THREADS=${threads})
endforeach()
