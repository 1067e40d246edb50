#include "tts/reading/numerals.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "core/ascii.h"
#include "tts/reading/icu.h"
#include "tts/reading/rules.h"

namespace myna::reading {

std::string digits_in(std::string_view text) {
  std::string digits;
  std::ranges::copy_if(text, std::back_inserter(digits), [](char byte) { return byte >= '0' && byte <= '9'; });
  return digits;
}

std::string digit_by_digit(const Language& language, std::string_view text) {
  std::string words;
  for (const char digit : digits_in(text)) words = join_words({words, spell_number(language.code, digit - '0')});
  return words;
}

std::string groups_of_digits(const Language& language, std::string_view text) {
  static const Pattern kGroup(R"(\d+)");
  std::string words;
  for (auto group = kGroup.find(text); group; group = kGroup.find(text, group->bounds[1]))
    words += (words.empty() ? "" : ", ") + digit_by_digit(language, (*group)[0]);
  return words;
}

std::string whole_number(const Language& language, std::string_view text, std::string_view form) {
  const std::string digits = digits_in(text);
  if (digits.size() > kMostDigits || (digits.size() > 1 && digits[0] == '0')) return digit_by_digit(language, digits);
  return spell_number(language.code, integer_of(digits), form);
}

std::optional<int> roman_value(std::string_view numeral) {
  static const Pattern kWellFormed("^(?=.)m{0,3}(?:c[md]|d?c{0,3})(?:x[cl]|l?x{0,3})(?:i[xv]|v?i{0,3})$");
  constexpr std::string_view kLetters = "ivxlcdm";
  constexpr std::array kValues = {1, 5, 10, 50, 100, 500, 1000};
  const std::string lower = lower_case(numeral);
  if (!kWellFormed.occurs_in(lower)) return std::nullopt;
  int total = 0;
  for (int last = 0; const char letter : lower) {
    const int value = kValues.at(kLetters.find(letter));
    total += last < value ? value - 2 * last : value;  // The smaller letter was added, and should have been taken away.
    last = value;
  }
  return total;
}

}  // namespace myna::reading
