#include "text/tokenizer/world_vocabulary.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "core/error.h"
#include "formats/excerpt.h"
#include "text/utf8.h"

namespace myna {
namespace {

constexpr std::string_view kEscapedBytes = "\t\n\r\\", kEscapeLetters = "tnr\\";

std::uint32_t whole_number(std::string_view digits, int base = 10) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  require(error == std::errc() && end == digits.data() + digits.size(), "expected a number, found {}", excerpt(digits));
  return number;
}

std::size_t digits_of_escape(char letter) {
  switch (letter) {
    case 'x': return 2;
    case 'u': return 4;
    case 'U': return 8;
    default: return 0;
  }
}

// An escaped number is a byte in a bytes literal, and a code point in a string.
std::string unescaped(std::string_view text, bool is_bytes) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      bytes += text[at];
    } else if (const std::size_t digits = digits_of_escape(text[++at]); digits > 0) {
      const std::uint32_t number = whole_number(text.substr(at + 1, digits), 16);
      bytes += is_bytes ? std::string(1, static_cast<char>(number)) : to_utf8(static_cast<char32_t>(number));
      at += digits;
    } else {
      const std::size_t known = kEscapeLetters.find(text[at]);
      bytes += known == std::string_view::npos ? text[at] : kEscapedBytes[known];
    }
  }
  return bytes;
}

std::string token_on_line(std::string_view line, std::size_t id) {
  const std::size_t first = line.find(' '), last = line.rfind(' ');
  require(first != last && whole_number(line.substr(0, first)) == id, "expected the id {}, a token and its length", id);
  std::string_view literal = line.substr(first + 1, last - first - 1);
  const bool is_bytes = literal.starts_with('b');
  if (is_bytes) literal.remove_prefix(1);
  require(literal.size() > 2 && literal.front() == literal.back() && (literal[0] == '\'' || literal[0] == '"'),
          "expected a token in quotation marks, found {}", excerpt(literal));
  std::string token = unescaped(literal.substr(1, literal.size() - 2), is_bytes);
  const std::uint32_t length = whole_number(line.substr(last + 1));
  require(token.size() == length, "the token has {} bytes, expected {}", token.size(), length);
  return token;
}

}  // namespace

std::vector<std::string> parse_world_vocabulary(std::string_view text) {
  std::vector<std::string> tokens(1);
  try {
    for (text = trim(text); !text.empty();) {
      const std::string_view line = text.substr(0, text.find('\n'));
      tokens.push_back(token_on_line(line, tokens.size()));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
  } catch (const Error& error) {
    fail("line {}: {}", tokens.size(), error.what());
  }
  require(tokens.size() > 1, "it has no tokens");
  return tokens;
}

std::string escaped_bytes(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    if (const std::size_t known = kEscapedBytes.find(byte); known != std::string_view::npos) {
      text += {'\\', kEscapeLetters[known]};
    } else if (byte >= ' ' && byte <= '~') {
      text += byte;
    } else {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));  // llama.cpp reads only small letters.
    }
  }
  return text;
}

std::string unescaped_bytes(std::string_view text) { return unescaped(text, /*is_bytes=*/true); }

}  // namespace myna
