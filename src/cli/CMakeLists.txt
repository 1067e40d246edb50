myna_layer(cli myna_asr myna_llm myna_tts myna_quantize myna_media myna_hub myna_runtime myna_audiobook myna_voice
           myna_server)
target_link_libraries(myna_cli PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::libedit)
# No time is spent in a front, and its tables of flags compile much faster like this.
target_compile_options(myna_cli PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_definitions(myna_cli PRIVATE MYNA_VERSION="${PROJECT_VERSION}")

add_executable(myna main.cpp)
target_link_libraries(myna PRIVATE myna_cli)
add_dependencies(myna myna_documents_module)
set_target_properties(myna PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

install(TARGETS myna)

# Under these names the program takes the command lines of whisper.cpp and llama.cpp.
foreach(name whisper-cli llama-server)
  file(CREATE_LINK myna ${PROJECT_BINARY_DIR}/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${name} TYPE BIN)
endforeach()
