#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "formats/model_file.h"

namespace myna {

// The only tensor of 64-bit integers that any model needs: the tokens of an EAGLE-3 head's logits. The readers of GGUF
// and safetensors give it as a list in the metadata.
inline constexpr const char* kDraftVocabulary = "d2t";

inline void keep_draft_vocabulary(std::span<const std::byte> bytes, ModelFile& file) {
  std::vector<std::int64_t> values(bytes.size() / sizeof(std::int64_t));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(std::int64_t));
  file.metadata[kDraftVocabulary] = std::move(values);
}

}  // namespace myna
