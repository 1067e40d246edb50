myna_layer_tests(audiobook)
