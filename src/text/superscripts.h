#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "text/utf8.h"

namespace myna {

// "-12" in Unicode's raised characters. Nothing if it is not a whole number.
inline std::optional<std::string> raised(std::string_view number) {
  constexpr std::u32string_view kPlain = U"0123456789+-−", kRaised = U"⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻";
  std::u32string text = code_points(number);
  if (text.empty() || text.find_first_not_of(kPlain) != std::u32string::npos) return std::nullopt;
  for (char32_t& character : text) character = kRaised[kPlain.find(character)];
  return to_utf8(text);
}

}  // namespace myna
