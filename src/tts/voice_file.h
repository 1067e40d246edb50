#pragma once

#include <filesystem>
#include <string_view>

#include "tts/speech_model.h"

// A cloned voice as JSON, with a version. docs/speaking.md gives the layout.
namespace myna {

inline constexpr std::string_view kVoiceExtension = ".voice";

ClonedVoice read_voice_file(const std::filesystem::path& path);
void write_voice_file(const std::filesystem::path& path, const ClonedVoice& voice);

}  // namespace myna
