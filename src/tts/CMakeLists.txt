myna_layer(tts myna_nn myna_text myna_dsp)
# ICU is loaded on first use (see reading/icu.h), so only its headers are needed here.
target_include_directories(myna_tts SYSTEM PRIVATE ${icu_formats_INCLUDE_DIRS})
