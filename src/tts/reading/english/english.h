#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tts/reading/rules.h"

// The rules for English. A rule's function takes its groups in the order in which the comment above it names them.
namespace myna::reading::english {

// Writes out all that is not a word.
std::string read(std::string text, const Language& language);

// ---- The tables, in the order in which they apply. Each is compiled when it is first needed. ----

const Rules& web_rules();           // Addresses on the web, paths and the names of files.
const Rules& abbreviation_rules();  // Titles, streets and other short forms.
const Rules& roman_numeral_rules();
const Rules& code_rules();  // Numbers that name and do not count: telephones, versions, houses.
const Rules& date_rules();
const Rules& time_rules();
const Rules& range_rules();  // What a dash, a colon or a slash between numbers means.
const Rules& money_rules();
const Rules& measure_rules();
const Rules& number_rules();     // All the digits that are left.
const Rules& bare_unit_rules();  // Units that follow no number.
const Rules& sign_rules();

// ---- What the tables share ----

inline constexpr std::string_view kMonthNames =
    "January|February|March|April|May|June|July|August|September|October|November|December";

// These terms for patterns, followed by `more`:
//   <start>     No digit of the same number comes before.
//   <end>       None comes after.
//   <number>    1,234.5 or .5
//   <quantity>  That, or 3/4 or 1 1/2
Terms terms(const Terms& more = {});

std::string cardinal(const Language& language, std::int64_t number);
std::string ordinal(const Language& language, std::int64_t number);
std::string year(const Language& language, std::int64_t number);
std::string quantity(const Language& language, std::string_view written);

// "seven forty-seven" or "one oh five", as people read a room or a model.
std::string in_pairs(const Language& language, std::string_view digits);

// "oh five" or "forty-five", as a clock's minutes.
std::string last_pair(const Language& language, std::int64_t number);

std::string plural(std::string_view words);

// Whether the match qualifies the noun after it, as in "a $5 bill", where its own noun is singular.
bool is_attributive(const Match& match);

// Whether a plural noun follows, as in "1984 people".
bool counts_things(const Match& match);

}  // namespace myna::reading::english
