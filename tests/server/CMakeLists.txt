myna_layer_tests(server)
