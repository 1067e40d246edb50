myna_layer_tests(ops)

foreach(threads 7 64)
  add_test(NAME ops.WithThreads${threads} COMMAND ops_tests --gtest_filter=*/avx2:*/neon)
  set_tests_properties(ops.WithThreads${threads} PROPERTIES ENVIRONMENT MYNA_TEST_THREADS=${threads})
endforeach()
