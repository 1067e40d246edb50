myna_layer_tests(runtime)
