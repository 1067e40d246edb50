#pragma once

#include <cctype>
#include <string>
#include <string_view>

namespace myna {

// For names and keywords: only ASCII letters change.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

}  // namespace myna
