#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace myna::espeak {

struct Clause {
  std::u32string text;  // With the punctuation that ends it.
  std::string ipa;
};

// Cuts plain text into clauses and pronounces each with espeak-ng, which is loaded by the first call. Throws if the
// library or its `voice` is missing, even for no text. Any thread may call it.
// Inline phonemes come out as their IPA. A `tie`, if given, stands between the letters of one phoneme, as in "t^ʃ".
std::vector<Clause> pronounce(const std::string& voice, std::string_view text, char tie = '\0');

}  // namespace myna::espeak
