myna_layer_tests(asr nlohmann_json::nlohmann_json)
