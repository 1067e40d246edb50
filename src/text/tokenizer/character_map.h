#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace myna {

// SentencePiece's normalisation rules, as it compiles them: the size of a double-array trie of the texts to replace,
// that trie, and the replacements, each of which ends with a zero byte.
class CharacterMap {
 public:
  CharacterMap() = default;  // It changes nothing.
  explicit CharacterMap(std::string compiled);

  const std::string& compiled() const { return compiled_; }

  // Applies the rules as Hugging Face's tokenizers do, a grapheme at a time. It takes and gives valid UTF-8.
  std::string operator()(std::string_view text) const;

 private:
  std::uint32_t unit(std::size_t index) const;
  std::optional<std::string_view> replacement_of(std::string_view text) const;
  void append_grapheme(std::string_view grapheme, std::string& mapped) const;

  std::string compiled_;
  std::size_t units_ = 0;
};

}  // namespace myna
