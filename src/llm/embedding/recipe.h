#pragma once

#include <span>
#include <vector>

#include "formats/gguf_metadata.h"
#include "llm/embedding/pooling.h"
#include "llm/models/checkpoint.h"

namespace myna {

// How a model's authors make one vector of a text, as sentence-transformers' files or GGUF's metadata say.
struct EmbeddingRecipe {
  static EmbeddingRecipe read(const Checkpoint& checkpoint, const Tokenizer& tokenizer);
  static bool names_pooling(const Checkpoint& checkpoint);
  GgufMetadata gguf_keys(std::string_view architecture, bool is_reranker) const;

  // `hidden` holds a row of `width` values for each of the text's tokens.
  std::vector<float> pool(std::span<const float> hidden, int width) const;

  Pooling pooling = Pooling::mean;
  bool normalize = false;
  int max_tokens = ModelSettings::kMaxCount;
};

}  // namespace myna
