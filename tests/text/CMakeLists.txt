myna_layer_tests(text)
