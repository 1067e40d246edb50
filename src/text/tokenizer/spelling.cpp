#include "text/tokenizer/spelling.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "text/utf8.h"

namespace myna {
namespace {

constexpr int kNoByte = -1;
constexpr std::string_view kSpace = "\u2581";

// GPT-2 writes a printable byte as the code point of the same number, and the other 68 as U+0100 onwards.
constexpr auto kByteOfCodePoint = [] {
  std::array<int, 256 + 68> bytes{};
  bytes.fill(kNoByte);
  int stand_in = 256;
  for (int byte = 0; byte < 256; ++byte) {
    const bool is_printable = (byte >= '!' && byte <= '~') || (byte >= 0xA1 && byte != 0xAD);
    bytes[is_printable ? byte : stand_in++] = byte;
  }
  return bytes;
}();

std::string from_byte_level(std::string_view token) {
  std::string bytes;
  for (std::size_t at = 0; at < token.size(); ++at) {
    std::size_t code_point = static_cast<unsigned char>(token[at]);
    // The alphabet's characters take two bytes at most. A longer one comes out past the end of the table.
    if (code_point >= 0x80 && at + 1 < token.size()) code_point = (code_point & 0x3F) << 6 | (token[++at] & 0x3F);
    if (code_point >= kByteOfCodePoint.size() || kByteOfCodePoint[code_point] == kNoByte) return std::string(token);
    bytes += static_cast<char>(kByteOfCodePoint[code_point]);
  }
  return bytes;
}

std::string from_sentence_piece(std::string_view token) {
  std::string bytes;
  for (std::size_t at = token.find(kSpace); at != std::string_view::npos; at = token.find(kSpace)) {
    bytes.append(token.substr(0, at)) += ' ';
    token.remove_prefix(at + kSpace.size());
  }
  return bytes.append(token);
}

}  // namespace

std::string piece_of(std::string_view token, Spelling spelling) {
  if (spelling == Spelling::byte_level) return from_byte_level(token);
  if (spelling == Spelling::sentence_piece) return from_sentence_piece(token);
  if (token.empty()) return {};
  return token.starts_with("##") ? std::string(token.substr(2)) : std::string(" ").append(token);
}

std::string token_of(std::string_view piece, Spelling spelling) {
  std::string token;
  for (const char byte : piece) {
    if (spelling == Spelling::byte_level) {
      const auto* found = std::ranges::find(kByteOfCodePoint, static_cast<unsigned char>(byte));
      token += to_utf8(static_cast<char32_t>(found - kByteOfCodePoint.begin()));
    } else {
      token += byte == ' ' ? kSpace : std::string_view(&byte, 1);
    }
  }
  return token;
}

std::optional<char> byte_named_by(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  unsigned char byte = 0;
  if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return std::nullopt;
  return static_cast<char>(byte);
}

}  // namespace myna
