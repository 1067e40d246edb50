myna_layer_tests(quantize)
target_sources(quantize_tests PRIVATE ../llm/models/tiny_models.cpp ../tts/qwen/recorded_models.cpp)
