#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "asr/whisper/config.h"
#include "asr/whisper/vocabulary_source.h"
#include "formats/gguf_metadata.h"

namespace myna {

// What a Whisper model's files hold, whether they are a Hugging Face folder, OpenAI's .pt, whisper.cpp's .bin or GGUF.
struct WhisperCheckpoint {
  explicit WhisperCheckpoint(const std::filesystem::path& path) : WhisperCheckpoint(path, open_model_file(path), {}) {}
  WhisperCheckpoint(const std::filesystem::path& path, ModelFile opened, const VocabularySource& vocabulary_source);

  std::vector<std::string> read_tokens() const;  // Raw bytes by id.
  GgufMetadata gguf_metadata() const;

  ModelFile file;
  WhisperConfig config;
  std::filesystem::path vocabulary_folder;  // Empty if the file holds its own.
};

// GGUF has no convention for Whisper. Myna's keys are the fields of whisper.cpp's header, under "whisper.".
inline std::string whisper_gguf_key(const char* field) { return std::string("whisper.") + field; }
constexpr const char* kWhisperTokensKey = "tokenizer.ggml.tokens";

// OpenAI's name for a tensor of any format.
std::string whisper_tensor_name(const std::string& stored);

}  // namespace myna
