#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace myna::kokoro {

// A voice is a style for each length of phrase, as little-endian floats.
inline constexpr int kVoiceStyles = 510;
inline constexpr int kVoiceStyleWidth = 256;
inline constexpr std::string_view kVoiceFileExtension = ".bin";

// Those that come with version 1.0. The first is the default.
std::span<const std::string_view> published_voices();

// The files in a model's folder "voices", by name. `model` is its ONNX file or its folder.
std::map<std::string, std::filesystem::path> voices_beside(const std::filesystem::path& model);

struct BlendPart {
  std::string voice;
  float weight = 1;
};

// Reads one voice, or several that "+" or "," joins, each with any weight in brackets: "af_bella(2)+af_sky". Empty if
// the text is not of that form, or has more than 16 parts.
std::vector<BlendPart> parse_blend(std::string_view text);

// The weighted mean of the voices whose files the parts name.
std::vector<float> read_blend(std::span<const BlendPart> files);

}  // namespace myna::kokoro
