#pragma once

#include <array>
#include <string>
#include <string_view>

namespace myna {

// The fields that a Whisper file's header starts with.
inline constexpr std::array kWhisperCppSizes{"n_vocab",       "n_audio_ctx", "n_audio_state", "n_audio_head",
                                             "n_audio_layer", "n_text_ctx",  "n_text_state",  "n_text_head",
                                             "n_text_layer",  "n_mels"};

// The fields of a Parakeet file's header, before its ftype and after it.
inline constexpr std::array kParakeetSizes{"n_vocab",      "n_audio_ctx",   "n_audio_state",
                                           "n_audio_head", "n_audio_layer", "n_mels"};
inline constexpr std::array kParakeetLaterSizes{"n_fft",           "subsampling_factor", "n_subsampling_channels",
                                                "n_conv_kernel",   "n_pred_dim",         "n_pred_layers",
                                                "n_tdt_durations", "n_max_tokens"};

inline constexpr std::string_view kWhisperCppParakeet = "whisper.cpp parakeet";  // The metadata's "format".

// Where the metadata keeps one of those fields, the "durations" or the "tokens". GGUF files use the same keys.
inline std::string parakeet_key(std::string_view field) { return std::string("parakeet.").append(field); }

constexpr int kWhisperCppBlockVersion = 2;

}  // namespace myna
