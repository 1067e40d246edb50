#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace myna {

// Each token's raw bytes, by id, from a Hugging Face folder's vocab.json or else its tokenizer.json. Added tokens are
// left out unless the vocabulary itself lists them, as Whisper's does <|endoftext|>. An unused id is empty.
std::vector<std::string> read_byte_level_vocabulary(const std::filesystem::path& folder);

// The same from a tokenizer.json that spells its tokens as SentencePiece does.
std::vector<std::string> read_sentence_piece_vocabulary(const std::filesystem::path& folder);

}  // namespace myna
