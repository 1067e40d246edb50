#pragma once

#include <cstdint>
#include <string_view>

namespace myna::kokoro {

// Which of the conventions in misaki, Kokoro's own phonemizer, a language's phonemes are written in.
enum class Notation : std::uint8_t { american, british, other };

struct Language {
  char letter;            // The first of its voices' names.
  std::string_view code;  // With a region, if Kokoro has a particular one.
  std::string_view name;
  std::string_view first_voice;
  std::string_view espeak_voice;  // Empty if espeak-ng cannot read the language as Kokoro needs.
  Notation notation = Notation::other;
};

// The language that `wanted` names by its code or its English name. If that leaves a choice, a voice called as in
// "bf_emma" or "kokoro-bf_emma.bin" makes it, and otherwise it is American English. Throws if Myna has no phonemes for
// the result.
const Language& choose_language(std::string_view wanted, std::string_view voice);

}  // namespace myna::kokoro
