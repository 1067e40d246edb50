#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace myna::piper {

// A symbol is one code point, or a cluster of vowels that the voice treats as one.
using SymbolIds = std::map<std::u32string, std::vector<int>, std::less<>>;
constexpr std::size_t kMaxSymbolSize = 8;  // In code points, and in ids.

// What a voice's .onnx.json says.
struct VoiceConfig {
  int sample_rate = 0;
  std::string espeak_voice;
  std::string language;                     // Such as "en_US". Old voices have only espeak-ng's name for it.
  std::vector<std::string> language_names;  // In lower case: its code, and its English name. Old voices have neither.
  SymbolIds symbols;
  std::map<std::string, int> speakers;

  float length_scale = 1;
  float duration_noise = 0.8F;  // Piper's noise_w.
  float latent_noise = 0.667F;  // Piper's noise_scale.
};

VoiceConfig read_voice_config(const std::filesystem::path& path);

}  // namespace myna::piper
