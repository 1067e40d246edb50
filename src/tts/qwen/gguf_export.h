#pragma once

#include <filesystem>

#include "formats/model_file.h"

// An official Qwen3-TTS folder with the names and metadata of qwen3-tts.cpp's two GGUF files. Tensors keep their types.
namespace myna {

struct GgufExport {
  ModelFile file;
  std::vector<std::vector<float>> computed;  // Holds those of the file's tensors that the source does not.
};

GgufExport export_qwen_tts(const std::filesystem::path& folder);

// `folder` is the codec's or a speech model's.
GgufExport export_qwen_codec(const std::filesystem::path& folder);

}  // namespace myna
