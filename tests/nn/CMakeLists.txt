myna_layer_tests(nn)
