#pragma once

#include <string_view>

namespace myna {

// Whether `word` is an article of `language` (an ISO 639-1 code), or a preposition fused with one, in either case. A
// word with punctuation after it is not, since no noun follows it.
bool is_article(std::u32string_view word, std::string_view language);

}  // namespace myna
