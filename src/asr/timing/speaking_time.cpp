#include "asr/timing/speaking_time.h"

#include "asr/options.h"
#include "text/utf8.h"

namespace myna {

int speaking_time(std::string_view text) {
  constexpr int kLetter = kSpeechRate / 16;  // Read English has 16 characters a second, spaces included.
  int letters = 0;
  for (const char32_t character : code_points(text)) {
    const bool is_digit = character >= U'0' && character <= U'9';
    const bool is_syllable = character >= 0x3040 && character <= 0xD7A3;  // Kana, Han and Hangul.
    letters += is_digit ? 5 : is_syllable ? 3 : 1;
  }
  return letters * kLetter;
}

}  // namespace myna
