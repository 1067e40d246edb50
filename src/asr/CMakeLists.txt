myna_layer(asr myna_nn myna_dsp myna_text myna_formats)
target_link_libraries(myna_asr PRIVATE ZLIB::ZLIB PkgConfig::utf8proc nlohmann_json::nlohmann_json)
myna_embed(myna_asr ${MYNA_SILERO_WEIGHTS} silero_weights)
include(output/embed.cmake)
