myna_layer_tests(cli nlohmann_json::nlohmann_json)
target_compile_definitions(cli_tests PRIVATE MYNA_PROGRAM_DIR="$<TARGET_FILE_DIR:myna>")
add_dependencies(cli_tests myna)
target_sources(cli_tests PRIVATE ../tts/qwen/recorded_models.cpp)
