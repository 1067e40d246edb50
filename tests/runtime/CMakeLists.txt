myna_layer_tests(runtime)
target_sources(runtime_tests PRIVATE ../tts/qwen/recorded_models.cpp) # To write a tiny model that clones.
