myna_layer_tests(voice)
