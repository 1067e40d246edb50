#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "tts/reading/rules.h"

// German, French and Spanish. They write numbers alike, with a decimal comma, and in each a number agrees with its
// noun.
namespace myna::reading::inflected {

std::string read_german(std::string text, const Language& language);
std::string read_french(std::string text, const Language& language);
std::string read_spanish(std::string text, const Language& language);

// What the shared rules need to know of a language. A noun is written "singular/plural".
struct Vocabulary {
  std::string_view comma, point, minus, to;
  std::string_view of;  // Between "million" and what it counts. German has no such word.
  Glossary currencies, hundredths, scales, units, signs, fractions;
  std::array<std::string_view, 12> months;
  bool is_plural_from_two = false;  // French says "1,5 euro".

  // ICU's form for a number that counts `noun`, which is empty if the number stands alone.
  std::string_view (*form_before)(const Match& match, std::string_view noun);
};

// The term <number>, which is 1.234,5 or 1 234,5, and <month>, which is any of their names.
Terms terms(const Vocabulary& words);

// Money, measures, ranges, signs and all the digits that are left. `words` outlives the rules.
Rules amount_rules(const Vocabulary& words);

// A number as it is written, in agreement with the noun that it counts.
std::string number(const Vocabulary& words, const Match& match, std::string_view written, std::string_view noun = "");

bool is_date(std::int64_t day, std::int64_t month);

// "2025-03-14" becomes "14.03.2025".
const Rules& iso_date_rules();

}  // namespace myna::reading::inflected
