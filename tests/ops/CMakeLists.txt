myna_layer_tests(ops)
