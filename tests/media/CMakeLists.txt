myna_layer_tests(media)
