#include "voice/settled_words.h"

#include <vector>

#include "core/ascii.h"
#include "text/characters.h"
#include "text/utf8.h"

namespace myna::voice {
namespace {

constexpr std::size_t kSettlingWords = 6;  // A word with this many after it is given without agreement.

// Each with the space before it, and the punctuation after it.
std::vector<std::u32string> words_of(std::string_view text) {
  std::vector<std::u32string> words;
  for (const char32_t character : code_points(trim(text))) {
    const bool stands_alone = characters::is_unspaced(character) && characters::is_letter(character);
    if (words.empty() || character == U' ' || (stands_alone && words.back() != U" ")) words.emplace_back();
    words.back() += character;
  }
  return words;
}

// Whisper often changes its mind about capitals and punctuation.
std::string bare(std::u32string word) {
  std::erase_if(word, [](char32_t character) { return !characters::is_alphanumeric(character); });
  return lower_case(to_utf8(word));
}

}  // namespace

std::string SettledWords::take(std::string_view guess, std::string_view earlier_guess) {
  const std::vector<std::u32string> words = words_of(guess);
  const std::vector<std::u32string> earlier = words_of(earlier_guess);
  const auto is_settled = [&](std::size_t i) {
    return i + kSettlingWords < words.size() || (i < earlier.size() && bare(words[i]) == bare(earlier[i]));
  };
  std::string settled;
  while (taken_ < words.size() && is_settled(taken_)) settled += to_utf8(words[taken_++]);
  return settled;
}

}  // namespace myna::voice
