#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "tts/reading/language.h"

// Ways to read numerals that all languages share.
namespace myna::reading {

// Longer numbers are read digit by digit, since few listeners know what a quadrillion is.
inline constexpr std::size_t kMostDigits = 15;

// In a date such as 0000-03-14, which is how SSML's dates without a year reach the rules.
inline constexpr std::string_view kNoYear = "0000";

std::string digits_in(std::string_view text);

// "zero four two". Anything but digits is skipped.
std::string digit_by_digit(const Language& language, std::string_view text);

// The same with a comma between the groups of digits, as in a telephone number.
std::string groups_of_digits(const Language& language, std::string_view text);

// A whole number in one of ICU's forms, or digit by digit if it is too long or starts with a zero.
std::string whole_number(const Language& language, std::string_view text, std::string_view form = "numbering");

// Of a Roman numeral in either case. Nothing if it is not well formed.
std::optional<int> roman_value(std::string_view numeral);

}  // namespace myna::reading
