#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

inline constexpr std::size_t kMaxOllamaTextBytes = 1 << 20;  // Of a manifest, or of a layer that is text.

struct OllamaModel {
  std::filesystem::path weights;                // A GGUF file.
  std::vector<std::filesystem::path> adapters;  // GGUF files.

  // The contents of these layers. Each is empty if the model has none.
  std::string system;
  std::string parameters;  // A JSON object.
  std::string messages;    // A JSON array.
};

// The layers that a manifest lists. It is untrusted, and can name no file outside the folder `blobs`.
OllamaModel read_ollama_manifest(std::string_view manifest, const std::filesystem::path& blobs);

}  // namespace myna
