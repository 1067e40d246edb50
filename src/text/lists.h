#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

std::vector<std::string> split(std::string_view text, char separator);  // An empty text has no parts.

// White space parts the words of `list`. The empty word is in none.
bool has_word(std::string_view list, std::string_view word);

std::string alternatives(std::span<const std::string_view> names);  // "a, b or c"

}  // namespace myna
