myna_layer(audiobook myna_documents myna_media myna_runtime)
target_link_libraries(myna_audiobook PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto ZLIB::ZLIB)
set_source_files_properties(fingerprint.cpp PROPERTIES COMPILE_DEFINITIONS MYNA_VERSION="${PROJECT_VERSION}"
                                                       SKIP_PRECOMPILE_HEADERS ON)
