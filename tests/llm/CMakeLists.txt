myna_layer_tests(llm)
