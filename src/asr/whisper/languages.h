#pragma once

#include <optional>
#include <string_view>

namespace myna {

// A language's place among Whisper's language tokens, for "de", "German" or "de-CH".
std::optional<int> language_index(std::string_view code_or_name);

std::string_view language_code(int index);

// In English and lower case. An unknown code comes back as it is.
std::string_view language_name(std::string_view code);

}  // namespace myna
