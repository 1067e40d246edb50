#pragma once

#include <array>
#include <filesystem>

#include "formats/model_file.h"

namespace myna {

// How a folder in Hugging Face's layout holds its weights: in one file, or in the shards that an index lists.
struct FolderWeights {
  const char* format;
  const char* file;
  const char* index;
};

// In the order of preference.
inline constexpr std::array kFolderWeights{
    FolderWeights{"safetensors", "model.safetensors", "model.safetensors.index.json"},
    FolderWeights{"pytorch", "pytorch_model.bin", "pytorch_model.bin.index.json"},
};

// Whether a file's name is that of a folder's weights, or of a shard of them.
inline bool is_folder_weights(const std::filesystem::path& file) {
  return file.extension() == ".safetensors" ||
         (file.extension() == ".bin" && file.filename().string().starts_with("pytorch_model"));
}

// OpenAI's own Whisper checkpoints hold their sizes under "dims", and belong to no folder.
inline bool is_openai_whisper(const ModelFile& file) {
  return file.string("format") == "pytorch" && file.has("dims.n_audio_state");
}

// Whether the file holds only tensors, and leaves the model's settings to a config.json beside it.
inline bool needs_config_json(const ModelFile& file) {
  return file.string("format") == "safetensors" || (file.string("format") == "pytorch" && !is_openai_whisper(file));
}

}  // namespace myna
