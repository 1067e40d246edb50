#include "text/utf8.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/files.h"
#include "text/unicode_category.h"

namespace myna {
namespace {

constexpr char32_t kReplacement = 0xFFFD;
constexpr std::size_t kMaxCharacterBytes = 4;

struct Character {
  char32_t code_point;
  std::size_t length;
  bool is_valid;
};

// The length of the character that `bytes` begin with, or a negative number.
utf8proc_ssize_t decode(std::string_view bytes, utf8proc_int32_t& code_point) {
  return utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()), std::ssize(bytes), &code_point);
}

// Whether `bytes` are a character's beginning, short of its end.
bool is_incomplete(std::string_view bytes) {
  // Wherever a continuation byte may stand, so may the lowest or the highest one.
  return std::ranges::any_of(std::array{'\x80', '\xBF'}, [&](char filler) {
    utf8proc_int32_t ignored = 0;
    return decode(std::string(bytes).append(kMaxCharacterBytes, filler), ignored) > std::ssize(bytes);
  });
}

Character first_character(std::string_view bytes) {
  utf8proc_int32_t code_point = 0;
  if (const utf8proc_ssize_t length = decode(bytes, code_point); length > 0) {
    return {static_cast<char32_t>(code_point), static_cast<std::size_t>(length), true};
  }
  std::size_t length = 1;
  while (length < bytes.size() && is_incomplete(bytes.substr(0, length + 1))) ++length;
  return {kReplacement, length, false};
}

// Calls visit(character, its bytes).
template <class Visit>
void for_each_character(std::string_view bytes, const Visit& visit) {
  while (!bytes.empty()) {
    const Character character = first_character(bytes);
    visit(character, bytes.substr(0, character.length));
    bytes.remove_prefix(character.length);
  }
}

bool is_white_space(char32_t code_point) {
  const utf8proc_category_t category = unicode_category(code_point);
  return category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP ||
         std::u32string_view(U"\t\n\v\f\r\x85").find(code_point) != std::u32string_view::npos;
}

}  // namespace

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  for_each_character(bytes,
                     [&](Character character, std::string_view own) { text += character.is_valid ? own : "\uFFFD"; });
  return text;
}

bool is_valid_utf8(std::string_view bytes) {
  bool is_valid = true;
  for_each_character(bytes, [&](Character character, std::string_view /*own*/) { is_valid &= character.is_valid; });
  return is_valid;
}

std::u32string code_points(std::string_view bytes) {
  std::u32string text;
  for_each_character(bytes, [&](Character character, std::string_view /*own*/) { text += character.code_point; });
  return text;
}

std::size_t count_characters(std::string_view bytes) {
  std::size_t count = 0;
  for_each_character(bytes, [&](Character /*character*/, std::string_view /*own*/) { ++count; });
  return count;
}

std::string to_utf8(char32_t code_point) {
  const auto number = static_cast<utf8proc_int32_t>(code_point);
  std::array<utf8proc_uint8_t, kMaxCharacterBytes> bytes{};
  const auto length = utf8proc_encode_char(utf8proc_codepoint_valid(number) ? number : 0xFFFD, bytes.data());
  return {bytes.begin(), bytes.begin() + length};
}

std::string to_utf8(std::u32string_view text) {
  std::string bytes;
  for (const char32_t code_point : text) bytes += to_utf8(code_point);
  return bytes;
}

std::size_t complete_prefix_length(std::string_view bytes) {
  for (std::size_t tail = 1; tail < kMaxCharacterBytes && tail <= bytes.size(); ++tail) {
    if (is_incomplete(bytes.substr(bytes.size() - tail))) return bytes.size() - tail;
  }
  return bytes.size();
}

std::string_view trim(std::string_view text) {
  std::string_view kept = text.substr(0, 0);
  for_each_character(text, [&](Character character, std::string_view own) {
    if (!is_white_space(character.code_point))
      kept = {kept.empty() ? own.data() : kept.data(), own.data() + own.size()};
  });
  return kept;
}

std::string without_bom_or_crlf(std::string_view bytes) {
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  std::string text;
  for (std::size_t at = bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0; at < bytes.size(); ++at) {
    if (bytes.compare(at, 2, "\r\n") != 0) text += bytes[at];
  }
  return text;
}

std::string read_text_file(const std::filesystem::path& path, std::size_t max_bytes) {
  const std::string bytes = read_file(path, max_bytes);
  // UTF-16 without a byte order mark can pass for UTF-8 that is full of zeros.
  require(is_valid_utf8(bytes) && bytes.find('\0') == std::string::npos, "{} is not UTF-8 text; save it as UTF-8",
          path.string());
  return without_bom_or_crlf(bytes);
}

}  // namespace myna
