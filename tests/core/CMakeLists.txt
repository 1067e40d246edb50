myna_layer_tests(core)
