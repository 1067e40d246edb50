#pragma once

#include <filesystem>

#include "formats/converted_model.h"

// Qwen3-TTS's official folders as the two GGUF files of qwen3-tts.cpp.
namespace myna {

ConvertedModel convert_speech_model(const std::filesystem::path& folder);
ConvertedModel convert_codec(const std::filesystem::path& folder);

// The file of the codec that a speech model of any format uses.
std::filesystem::path codec_file_of(const std::filesystem::path& model);

}  // namespace myna
