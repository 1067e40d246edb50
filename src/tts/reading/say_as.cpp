#include "tts/reading/say_as.h"

#include <fmt/format.h>

#include <map>

#include "tts/reading/english/english.h"
#include "tts/reading/icu.h"
#include "tts/reading/numerals.h"
#include "tts/reading/rules.h"

namespace myna::reading {
namespace {

std::string letter_by_letter(const Language& language, const std::string& text) {
  static const Glossary kMarks(".=dot|-=dash|_=underscore|,=comma|!=exclamation mark|?=question mark|*=star|:=colon");
  static const Rules rules({}, {{R"(\X)", [](const Match& m) {
                                   std::string letter = m[0];
                                   if (letter[0] >= 'a' && letter[0] <= 'z') letter[0] += 'A' - 'a';
                                   if (letter == " ") return std::string(", ");
                                   return (m.language.code == "en" ? kMarks.find(letter).value_or(letter) : letter) +
                                          ' ';
                                 }}});
  return rules.apply(text, language);
}

std::string cardinal(const Language& language, const std::string& text) {
  static const Rules rules(
      {}, {{R"(^[IVXLCDM]+$)", [](const Match& m) { return std::to_string(roman_value(m[0]).value_or(0)); }},
           {R"(^-(?=\d))", "− "},
           {R"((?<![\d.,])0*(\d+)(?![.,]?\d))", [](const Match& m) {
              const bool says_and = m.language.is_british();
              return whole_number(m.language, m[1], says_and ? "cardinal-verbose" : "numbering");
            }}});
  return rules.apply(text, language);
}

std::string ordinal(const Language& language, const std::string& text) {
  const std::int64_t number = roman_value(text).value_or(0) + integer_of(text);
  if (number == 0 || !is_among(language.code, "en de fr es")) return text;
  if (language.code == "en") return english::ordinal(language, number);
  return spell_number(language.code, number, language.code == "de" ? "ordinal" : "ordinal-masculine");
}

// `format` gives the order of the fields, as "dmy" does. The rules read the ISO form in every language.
std::string date(const Language& language, std::string_view format, const std::string& text) {
  static const Pattern kNumber(R"(\d+)");
  std::map<char, std::string> fields;
  std::optional<Match> number = kNumber.find(text);
  for (const char field : format) {
    if (fields.contains(field)) continue;  // As in "yyyymmdd".
    if (!number) return text;
    fields[field] = (*number)[0];
    number = kNumber.find(text, number->bounds[1]);
  }
  if (fields.size() == 1 && fields.contains('y') && language.code == "en")
    return english::year(language, integer_of(fields['y']));
  if (fields.size() == 1 && fields.contains('d')) return ordinal(language, text);
  if (!fields.contains('m') || !fields.contains('d')) return text;
  const std::string year = fields.contains('y') ? fields['y'] : std::string(kNoYear);
  return fmt::format("{}{}-{:0>2}-{:0>2}", year.size() == 2 ? (year < "50" ? "20" : "19") : "", year, fields['m'],
                     fields['d']);
}

}  // namespace

std::optional<std::string> say_as(const Language& language, std::string_view kind, std::string_view format,
                                  const std::string& text) {
  if (is_among(kind, "characters spell-out verbatim letters")) return letter_by_letter(language, text);
  if (kind == "date") return date(language, format, text);
  // The rules read these as they stand.
  if (is_among(kind, "time fraction unit currency address duration interjection")) return text;
  if (!is_among(kind, "cardinal number ordinal digits number_digit telephone")) return std::nullopt;
  if (language.code.empty() || !can_spell_numbers(language.code) || (digits_in(text).empty() && !roman_value(text)))
    return text;
  if (kind == "ordinal") return ordinal(language, text);
  if (kind == "cardinal" || kind == "number") return cardinal(language, text);
  return (text.starts_with('+') ? "+ " : "") + groups_of_digits(language, text);
}

}  // namespace myna::reading
