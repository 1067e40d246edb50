#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "asr/whisper/vocabulary_source.h"
#include "core/model_role.h"
#include "formats/converted_model.h"
#include "llm/models/language_model.h"

namespace myna {

// Where a name such as "talker.blk.7.attn_v.weight" puts its tensor.
struct LayerPlace {
  static LayerPlace of(std::string_view name);

  std::string_view stack;  // "talker."
  int layer = -1;          // 7, or -1 outside the layers.
};

// A model in any format that Myna reads, seen as the GGUF file that it becomes. The tensors outside the layers come
// first, and the rest layer by layer.
struct SourceModel : ConvertedModel {
  void release_pages() const;  // Takes what has been read out of resident memory.

  std::string name;  // For error messages.
  ModelRole role = ModelRole::language;
  std::filesystem::path path;  // It was opened from these three.
  std::vector<AdapterFile> adapters;
  VocabularySource vocabulary_source;
  bool is_parakeet = false;  // Any other model whose role is transcription is a Whisper.
};

// `path` is a GGUF file, a whisper.cpp file, OpenAI's .pt file or a Hugging Face folder. `adapters` are merged into a
// language model.
SourceModel open_source_model(const std::filesystem::path& path, std::span<const AdapterFile> adapters = {},
                              const VocabularySource& vocabulary_source = {});

}  // namespace myna
