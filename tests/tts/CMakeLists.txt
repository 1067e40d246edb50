myna_layer_tests(tts)
