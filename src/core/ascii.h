#pragma once

#include <string>
#include <string_view>

namespace myna {

// For names and keywords: only ASCII letters change, whatever locale the host program has set.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

}  // namespace myna
