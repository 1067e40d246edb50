myna_layer_tests(formats)
