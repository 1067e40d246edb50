#pragma once

#include <algorithm>
#include <array>
#include <string_view>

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

// Whether files of this format hold a state dict, and leave the model's settings to a config.json.
inline bool is_state_dict_format(std::string_view format) {
  return std::ranges::any_of(kFolderWeights, [&](const FolderWeights& weights) { return format == weights.format; });
}

}  // namespace myna
