#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "asr/parakeet/config.h"
#include "formats/gguf_metadata.h"
#include "formats/model_file.h"

namespace myna {

// Whether `file`, which was opened from `path`, claims to hold one of NVIDIA's Parakeet models.
bool holds_parakeet(const std::filesystem::path& path, const ModelFile& file);

// A Hugging Face folder, whisper.cpp's .bin or a GGUF file, with its settings checked.
struct ParakeetCheckpoint {
  explicit ParakeetCheckpoint(const std::filesystem::path& path);

  GgufMetadata gguf_metadata() const;

  ModelFile file;
  ParakeetConfig config;
  std::vector<std::string> pieces;  // The text that each token adds.
};

// NeMo's name for a tensor, which whisper.cpp's files and Myna's GGUF files use too.
std::string parakeet_tensor_name(const std::string& stored);

}  // namespace myna
