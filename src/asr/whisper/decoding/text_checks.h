#pragma once

#include <span>
#include <string>
#include <string_view>

// Measures that show when decoding has gone wrong.
namespace myna {

// Of the last 32 tokens, in nats. Infinite if there are not so many.
float closing_entropy(std::span<const int> tokens);

// The following compare letters and digits only, without case.

// Whether some phrase is said that many times in a row.
bool repeats_a_phrase(std::string_view text, int times);

// Whisper takes a prompt for speech that it has just heard, so it may say it again, or skip speech that sounds like it.
// This finds both by comparing the text decoded with the hint and without.
bool hint_has_misled(std::string_view hint, std::string_view hinted_text, std::string_view plain_text);

}  // namespace myna
