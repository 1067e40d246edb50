myna_layer_tests(quantize)
