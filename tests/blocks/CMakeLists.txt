myna_layer_tests(blocks)
