#pragma once

#include <array>

namespace myna {

// The fields that a Whisper file's header starts with.
inline constexpr std::array kWhisperCppSizes{"n_vocab",       "n_audio_ctx", "n_audio_state", "n_audio_head",
                                             "n_audio_layer", "n_text_ctx",  "n_text_state",  "n_text_head",
                                             "n_text_layer",  "n_mels"};

constexpr int kWhisperCppBlockVersion = 2;

}  // namespace myna
