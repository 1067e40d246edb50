#pragma once

#include <optional>
#include <string_view>

namespace myna {

// The ISO 639 code for "de", "German" or "de-CH". The view is of a string literal.
std::optional<std::string_view> language_code_of(std::string_view code_or_name);

// The language's English name, in lower case. An unknown code comes back as it is.
std::string_view language_name(std::string_view code);

}  // namespace myna
