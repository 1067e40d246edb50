#pragma once

#include <span>
#include <string>
#include <string_view>

// Measures that show when decoding has gone wrong.
namespace myna {

// Bytes before zlib over bytes after. Prose stays under about 2, and loops go far above.
float compression_ratio(std::string_view text);

// Of the last 32 tokens, in nats. Infinite if there are not so many.
float closing_entropy(std::span<const int> tokens);

// The following compare letters and digits only, without case.

// Whether some phrase is said three times in a row.
bool repeats_a_phrase(std::string_view text);

// The longest stretch of `hint` in `text`, if it is long enough to have been copied and not heard. Otherwise empty.
std::u32string echo_of_hint(std::string_view text, std::string_view hint);

// Whether something in `text` is spelled roughly like `echo`.
bool contains_roughly(std::string_view text, std::u32string_view echo);

}  // namespace myna
