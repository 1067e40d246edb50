add_executable(gpu_targets gpu_targets.cpp)
target_include_directories(gpu_targets PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(gpu_targets PRIVATE myna_asr myna_llm myna_tts)

add_executable(transcribe_samples transcribe_samples.cpp)
target_link_libraries(transcribe_samples PRIVATE myna_asr)

add_executable(piper_speed piper_speed.cpp)
target_link_libraries(piper_speed PRIVATE myna_tts)

if(TARGET myna_hub AND MYNA_CPU_KERNELS)
  find_package(benchmark REQUIRED)
  add_executable(myna_bench encoder.cpp kernels.cpp peaks.cpp qwen_tts.cpp)
  target_include_directories(myna_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(myna_bench PRIVATE myna_asr myna_hub myna_tts benchmark::benchmark_main)
endif()
