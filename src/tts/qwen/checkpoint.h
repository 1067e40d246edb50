#pragma once

#include <filesystem>
#include <string_view>

#include "formats/model_settings.h"
#include "nn/weights.h"

namespace myna {

inline constexpr std::string_view kQwenTtsArchitecture = "qwen3-tts";
inline constexpr std::string_view kQwenCodecArchitecture = "qwen3-tts-tokenizer";

// The files of a Qwen3-TTS model or of its codec: an official folder, or a GGUF file of either port.
struct QwenCheckpoint {
  static QwenCheckpoint open_model(const std::filesystem::path& path);
  static QwenCheckpoint open_codec(const std::filesystem::path& path);  // Its own path, or a model's.

  bool is_gguf() const { return settings.is_gguf(); }

  // The tensors whose official names begin with `start`, by those names.
  Weights weights(Ops& ops, Precision precision, std::string_view start) const;
  const StoredTensor& tensor(const std::string& official_name) const;

  ModelFile file;
  std::filesystem::path folder;
  ModelSettings settings;
};

}  // namespace myna
