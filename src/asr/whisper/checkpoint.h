#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "asr/whisper/config.h"
#include "formats/model_file.h"

namespace myna {

// What a Whisper model's files hold, whether they are a Hugging Face folder or whisper.cpp's .bin.
struct WhisperCheckpoint {
  explicit WhisperCheckpoint(const std::filesystem::path& path);

  std::vector<std::string> read_tokens() const;  // Raw bytes by id.

  ModelFile file;
  WhisperConfig config;
  std::filesystem::path folder;  // Empty for a .bin.
};

// OpenAI's name for a tensor of either format.
std::string whisper_tensor_name(const std::string& stored);

}  // namespace myna
