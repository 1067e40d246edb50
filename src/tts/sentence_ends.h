#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace myna {

// What the punctuation at the end of a text says about the sentence.
enum class Ending : std::uint8_t {
  none,
  clause,
  possible,  // An abbreviation, an ellipsis or a quotation: it is the end if a capital follows.
  likely,    // A full stop after a word short enough to be an abbreviation.
  certain,
};

// `text` is the sentence so far, and white space comes next.
Ending ending_of(std::u32string_view text);

// The same where `next` follows with no space, as it does in Chinese and Japanese.
Ending unspaced_ending_of(std::u32string_view text, char32_t next);

// Where a terminal's colour code, such as "ESC [ 1 ; 31 m", starts, if `text` ends within one. Otherwise npos.
std::size_t open_colour_code(std::u32string_view text);

}  // namespace myna
