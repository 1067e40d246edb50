#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace myna {

// How a vocabulary writes its tokens' bytes.
enum class Spelling : std::uint8_t {
  byte_level,      // GPT-2's alphabet, with a printable character for each byte.
  sentence_piece,  // U+2581 for a space.
  word_piece,      // "##" before a token that continues a word. Any other stands after a space.
};

// The raw bytes of a token. A byte-level one with a character outside the alphabet stands for itself.
std::string piece_of(std::string_view token, Spelling spelling);

// The inverse, for the two spellings that GGUF uses: byte-level and SentencePiece's.
std::string token_of(std::string_view piece, Spelling spelling);

// The byte that SentencePiece means by a token such as <0x0A>.
std::optional<char> byte_named_by(std::string_view token);

}  // namespace myna
