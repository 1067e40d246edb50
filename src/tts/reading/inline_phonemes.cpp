#include "tts/reading/inline_phonemes.h"

#include <algorithm>

#include "text/characters.h"
#include "text/utf8.h"

namespace myna {
namespace {

constexpr char32_t kPrivatePlane = 0xF0000;
constexpr char32_t kPlaneSize = 0xFFFE;  // Its last two code points are not characters.

// Dictionaries write what espeak-ng does not, such as syllable breaks and ties, and keyboards lack some of IPA. Zero
// means nothing.
char32_t as_espeak_writes(char32_t character) {
  switch (character) {
    case U'\'': return U'ˈ';
    case U':': return U'ː';
    case U'g': return U'ɡ';
    case U'.':
    case U'/':
    case U'(':
    case U')':
    case U'\u035C':
    case U'\u0361': return 0;
    default: return characters::is_space(character) ? U' ' : character;
  }
}

}  // namespace

std::string inline_phonemes(std::string_view ipa) {
  std::u32string phonemes;
  for (const char32_t written : code_points(trim(ipa))) {
    const char32_t phoneme = as_espeak_writes(written);
    if (phoneme >= U' ' && phoneme < kPlaneSize) phonemes += static_cast<char32_t>(kPrivatePlane + phoneme);
  }
  return to_utf8(phonemes);
}

bool is_inline_phoneme(char32_t character) {
  return character >= kPrivatePlane && character < kPrivatePlane + kPlaneSize;
}

std::string ipa_of(std::u32string_view phonemes) {
  std::string ipa;
  for (const char32_t phoneme : phonemes) ipa += to_utf8(static_cast<char32_t>(phoneme - kPrivatePlane));
  return ipa;
}

std::string with_phonemes_shown(std::string_view piece) {
  const std::u32string text = code_points(piece);
  std::string shown;
  for (auto at = text.begin(); at != text.end();) {
    const auto start = std::find_if(at, text.end(), is_inline_phoneme);
    shown += to_utf8(std::u32string_view(at, start));
    at = std::find_if_not(start, text.end(), is_inline_phoneme);
    if (start != at) shown += '/' + ipa_of(std::u32string_view(start, at)) + '/';
  }
  return shown;
}

}  // namespace myna
