#include "text/tokenizer/character_map.h"

#include <utf8proc.h>

#include <cstring>
#include <utility>

#include "core/error.h"
#include "text/utf8.h"

namespace myna {
namespace {

constexpr std::size_t kUnitBytes = sizeof(std::uint32_t);
constexpr std::size_t kMaxReplacementBytes = 64;  // NFKC's longest has 33.

// A unit of the trie is a node, or with its top bit set a leaf that says where a replacement starts.
constexpr std::uint32_t kLeafBit = 1U << 31;
constexpr std::uint32_t label_of(std::uint32_t unit) { return unit & (kLeafBit | 0xFF); }
constexpr bool has_leaf(std::uint32_t unit) { return (unit & 0x100) != 0; }
constexpr std::uint32_t children_of(std::uint32_t unit) { return unit >> 10 << ((unit & 0x200) != 0 ? 8 : 0); }

// The first character of a text of valid UTF-8, and its length in bytes.
std::pair<utf8proc_int32_t, std::size_t> first_character(std::string_view text) {
  utf8proc_int32_t letter = 0;
  const auto length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &letter);
  return {letter, length};
}

std::size_t grapheme_length(std::string_view text) {
  auto [previous, length] = first_character(text);
  for (utf8proc_int32_t state = 0; length < text.size();) {
    const auto [letter, bytes] = first_character(text.substr(length));
    if (utf8proc_grapheme_break_stateful(std::exchange(previous, letter), letter, &state)) break;
    length += bytes;
  }
  return length;
}

}  // namespace

CharacterMap::CharacterMap(std::string compiled) : compiled_(std::move(compiled)) {
  if (compiled_.empty()) return;
  std::uint32_t trie_bytes = 0;
  if (compiled_.size() >= kUnitBytes) std::memcpy(&trie_bytes, compiled_.data(), kUnitBytes);
  require(trie_bytes > 0 && trie_bytes % kUnitBytes == 0 && trie_bytes <= compiled_.size() - kUnitBytes,
          "the tokenizer's character map is damaged");
  units_ = trie_bytes / kUnitBytes;
}

std::uint32_t CharacterMap::unit(std::size_t index) const {
  std::uint32_t value = kLeafBit;  // Outside the trie, no byte matches.
  if (index < units_) std::memcpy(&value, compiled_.data() + (1 + index) * kUnitBytes, kUnitBytes);
  return value;
}

// That of the shortest rule that the text starts with.
std::optional<std::string_view> CharacterMap::replacement_of(std::string_view text) const {
  std::size_t children = children_of(unit(0));
  for (const unsigned char byte : text) {
    const std::uint32_t node = unit(children ^ byte);
    if (byte == 0 || label_of(node) != byte) break;
    children ^= byte ^ children_of(node);
    if (!has_leaf(node)) continue;
    const std::size_t start = (1 + units_) * kUnitBytes + (unit(children) & ~kLeafBit);
    const std::string_view rest = start < compiled_.size() ? std::string_view(compiled_).substr(start) : "";
    const std::size_t length = rest.substr(0, kMaxReplacementBytes).find('\0');
    require(length != std::string_view::npos, "the tokenizer's character map is damaged");
    return rest.substr(0, length);
  }
  return std::nullopt;
}

// Only a short grapheme is replaced as a whole.
void CharacterMap::append_grapheme(std::string_view grapheme, std::string& mapped) const {
  constexpr std::size_t kLongestWhole = 5;
  if (const auto whole = grapheme.size() <= kLongestWhole ? replacement_of(grapheme) : std::nullopt) {
    mapped += *whole;
    return;
  }
  while (!grapheme.empty()) {
    const std::string_view character = grapheme.substr(0, first_character(grapheme).second);
    mapped += replacement_of(character).value_or(character);
    grapheme.remove_prefix(character.size());
  }
}

std::string CharacterMap::operator()(std::string_view text) const {
  if (units_ == 0) return std::string(text);
  std::string mapped;
  mapped.reserve(text.size());
  while (!text.empty()) {
    const std::size_t length = grapheme_length(text);
    append_grapheme(text.substr(0, length), mapped);
    text.remove_prefix(length);
  }
  return valid_utf8(mapped);
}

}  // namespace myna
