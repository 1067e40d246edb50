#pragma once

#include <cstdint>
#include <string_view>

namespace myna {

// What the punctuation at the end of a text says about the sentence.
enum class Ending : std::uint8_t {
  none,
  clause,
  unlikely,  // An initial, "U.S." or "Dr.": it is the end only before a word such as "The".
  possible,  // An abbreviation, an ellipsis or a quotation: it is the end if a capital follows.
  likely,    // A full stop after a word short enough to be an abbreviation.
  certain,
};

// `text` is the sentence so far, and white space comes next.
Ending ending_of(std::u32string_view text);

// The same where `next` follows with no space, as it does in Chinese and Japanese.
Ending unspaced_ending_of(std::u32string_view text, char32_t next);

// Whether `text` does end there, now that the word after it is known. `next` is that word with the marks before it and
// the one character after it. A clause does not end within "May 5, 2025" or "10 – 12".
bool ends_before(std::u32string_view text, std::u32string_view next);

}  // namespace myna
