#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace myna {

// A user's own pronunciations. Each line is "word = other words" or "word = /IPA/", and # starts a comment line. An
// entry in small letters matches any case, and one with a capital matches only itself.
class Lexicon {
 public:
  // Throws an error that names the line, if one is wrong.
  explicit Lexicon(std::string_view source);

  const std::string& source() const { return source_; }

  // Gives what stands in a text for a word that is to be said as `ipa`.
  using PhonemeWriter = std::function<std::string(std::string_view word, std::string_view ipa)>;

  // Replaces whole words, the longest entry first. What it puts in is not looked up again.
  std::string apply(std::string_view text, const PhonemeWriter& write_phonemes) const;

 private:
  void add(std::string_view line);
  const std::string* find(std::u32string_view words) const;

  std::string source_;
  std::unordered_map<std::string, std::string> readings_;
  std::size_t longest_entry_ = 0;  // In characters.
};

}  // namespace myna
