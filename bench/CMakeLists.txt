find_package(benchmark REQUIRED)

add_executable(myna_bench encoder.cpp kernels.cpp peaks.cpp qwen_tts.cpp)
target_include_directories(myna_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(myna_bench PRIVATE myna_asr myna_hub myna_tts benchmark::benchmark_main)

add_executable(piper_speed piper_speed.cpp)
target_link_libraries(piper_speed PRIVATE myna_tts)
