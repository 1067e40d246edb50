#include "asr/align/wording.h"

#include <array>
#include <span>

#include "text/characters.h"
#include "text/spoken_words.h"
#include "text/unicode_category.h"
#include "text/utf8.h"

namespace myna {
namespace {

// A recogniser and a writer often choose different kana for one word.
char32_t as_hiragana(char32_t character) {
  return character >= U'ァ' && character <= U'ヶ' ? character - (U'ァ' - U'ぁ') : character;
}

void append_letters(std::u32string& letters, char32_t character) {
  constexpr int kCodePointBits = 21;
  if (character == U'\'' || unicode_category(character) == UTF8PROC_CATEGORY_MN) return;
  const char32_t letter = as_hiragana(character);
  const char32_t count = !characters::is_chinese_or_japanese(letter) ? 1 : letter <= U'ヿ' ? 2 : 3;
  for (char32_t i = 0; i < count; ++i) letters.push_back(letter | i << kCodePointBits);
}

}  // namespace

// Decomposing parts an accent from its letter, and a Hangul syllable into its letters.
std::u32string letters_of(std::string_view word) {
  std::u32string letters;
  for (const std::string& spoken : spoken_words(word)) {
    for (const char32_t character : code_points(spoken)) {
      std::array<utf8proc_int32_t, 4> parts{};  // No canonical decomposition is longer.
      const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(character), parts.data(), parts.size(),
                                                 UTF8PROC_DECOMPOSE, nullptr);
      for (const utf8proc_int32_t part : std::span(parts).first(count)) append_letters(letters, part);
    }
  }
  return letters;
}

void Wording::add(std::u32string_view letters, Break before, float certainty) {
  words_.insert(words_.end(), letters.size(), words());
  letters_ += letters;
  starts_.push_back(static_cast<int>(letters_.size()));
  certain_starts_.push_back(certain_starts_.back() + certainty * static_cast<double>(letters.size()));
  breaks_.push_back(before);
}

}  // namespace myna
