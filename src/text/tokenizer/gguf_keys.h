#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "formats/gguf_metadata.h"

namespace myna {

// Myna's own keys, for what GGUF's cannot say: whether text is put into NFC or NFKC, and the ids of the added tokens
// that have one of `kAddedTokenFlags`. Other programs ignore them.
inline constexpr const char* kNfcKey = "tokenizer.myna.nfc";
inline constexpr const char* kNfkcKey = "tokenizer.myna.nfkc";
inline std::string flagged_tokens_key(const char* flag) { return std::string("tokenizer.myna.") + flag + "_token_ids"; }

// The values of tokenizer.ggml.token_type.
namespace token_type {
constexpr std::int64_t kNormal = 1, kUnknown = 2, kControl = 3, kUserDefined = 4, kUnused = 5, kByte = 6;
}

// The tokenizer.* keys for a Hugging Face folder's tokenizer. The vocabulary is cut or padded to `size` tokens, as
// llama.cpp wants one for each row of the embedding. A tokenizer that GGUF has no name for is an error.
GgufMetadata tokenizer_gguf_keys(const std::filesystem::path& folder, int size);

}  // namespace myna
