#include "tts/reading/inflected/inflected.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "text/lists.h"
#include "tts/reading/numerals.h"

namespace myna::reading::inflected {
namespace {

struct Numeral {
  std::string whole, fraction;
  bool has_point = false;  // In place of a comma, as in Mexico and in versions.
};

// A comma or a point before exactly three digits groups thousands, if the region writes them so.
Numeral parse(std::string_view written, const Language& language) {
  static const Pattern kDecimalComma(R"(^(\d+|\d{1,3}(?:[. ']\d{3})+)(?:,(\d+))?$)");
  static const Pattern kDecimalPoint(R"(^([\d,' ]+)(?:\.(\d+))?$)");
  const bool prefers_point =
      language.code == "es" && is_among(language.region, "mx us 419") && written.find(',') != written.size() - 3;
  const auto with_comma = kDecimalComma.find(written), with_point = kDecimalPoint.find(written);
  const bool has_point = with_point && (prefers_point || !with_comma);
  if (!has_point && !with_comma) return {digits_in(written)};
  const Match& parts = has_point ? *with_point : *with_comma;
  return {digits_in(parts[1]), parts[2], has_point};
}

// ICU leaves the hundreds of thousands masculine, but Spanish says "doscientas mil personas".
std::string in_form(const Language& language, const std::string& digits, const std::string& form) {
  static const Rules kFeminine({}, {{R"(\b(\pL+ient)os\b(?!.* mill))", "$1as"}});
  const std::string words = whole_number(language, digits, form);
  return language.code == "es" && form == "cardinal-feminine" ? kFeminine.apply(words) : words;
}

std::string singular(std::string_view noun) { return std::string(noun.substr(0, noun.find('/'))); }
std::string plural(std::string_view noun) { return std::string(noun.substr(noun.find('/') + 1)); }

// "de dollars", but "d'euros".
std::string of(const Vocabulary& words, const Match& m, const std::string& noun) {
  return m.language.code == "fr" && noun.find_first_of("aeiouh") == 0 ? "d'" + noun : join_words({words.of, noun});
}

std::string count(const Vocabulary& words, const Match& m, const std::string& written, std::string_view noun) {
  const Numeral numeral = parse(written, m.language);
  const std::int64_t whole = integer_of(numeral.whole);
  const bool is_singular = words.is_plural_from_two ? whole < 2 : whole == 1 && numeral.fraction.empty();
  const std::string name = is_singular ? singular(noun) : plural(noun);
  const bool is_rate = name.starts_with("pour ") || name.starts_with("por ");
  const bool ends_in_noun = whole > 0 && whole % 1'000'000 == 0 && numeral.fraction.empty() && !is_rate;
  return join_words(
      {number(words, m, written, is_rate ? "" : singular(noun)), ends_in_noun ? of(words, m, name) : name});
}

std::string money(const Vocabulary& words, const Match& m, const std::string& written, const std::string& scale,
                  const std::string& symbol) {
  const std::string unit = words.currencies.at(symbol);
  if (!scale.empty()) {
    const std::optional<std::string> noun = words.scales.find(scale);
    const std::string amount =
        noun ? count(words, m, written, *noun) : join_words({number(words, m, written, scale), scale});
    return join_words({amount, scale == "mil" ? plural(unit) : of(words, m, plural(unit))});
  }
  const Numeral numeral = parse(written, m.language);
  if (numeral.fraction.size() != 2) return count(words, m, written, unit);
  const std::string cents = std::to_string(integer_of(numeral.fraction));
  if (cents == "0") return count(words, m, numeral.whole, unit);
  const std::optional<std::string> hundredth = words.hundredths.find(symbol);
  if (!hundredth) return count(words, m, written, unit);
  if (numeral.whole == "0") return count(words, m, cents, *hundredth);
  const std::string whole = count(words, m, numeral.whole, unit);
  if (m.language.code == "es") return join_words({whole, "con", count(words, m, cents, *hundredth)});
  return join_words({whole, number(words, m, cents)});
}

}  // namespace

std::string number(const Vocabulary& words, const Match& match, std::string_view written, std::string_view noun) {
  const Language& language = match.language;
  const Numeral numeral = parse(written, language);
  if (numeral.fraction.empty()) return in_form(language, numeral.whole, std::string(words.form_before(match, noun)));
  // German reads decimals one by one. The others read up to three as a number, after its zeros.
  const std::size_t zeros = std::min(numeral.fraction.find_first_not_of('0'), numeral.fraction.size());
  const bool one_by_one = language.code == "de" || numeral.fraction.size() > 3 || zeros == numeral.fraction.size();
  const std::string fraction = one_by_one ? digit_by_digit(language, numeral.fraction)
                                          : join_words({digit_by_digit(language, numeral.fraction.substr(0, zeros)),
                                                        whole_number(language, numeral.fraction.substr(zeros))});
  return join_words({whole_number(language, numeral.whole), numeral.has_point ? words.point : words.comma, fraction});
}

bool is_date(std::int64_t day, std::int64_t month) { return day >= 1 && day <= 31 && month >= 1 && month <= 12; }

const Rules& iso_date_rules() {
  static const Rules rules({}, {{R"(\b(\d{4})-(\d\d)-(\d\d)(?:T(?=\d)|\b))", "$3.$2.$1"}});
  return rules;
}

Terms terms(const Vocabulary& words) {
  return {
      {"number",
       R"((?<![\d.,])(?:[1-9]\d{0,2}(?:[. ']\d{3})+(?!\d)(?:,\d+)?|[1-9]\d{0,2}(?:,\d{3}){1,}\.\d+|[1-9]\d{0,2}(?:,\d{3}){2,}|\d++(?:[.,]\d++)?))"},
      {"month", fmt::format("(?i:{})", fmt::join(words.months, "|"))}};
}

Rules amount_rules(const Vocabulary& words) {
  Terms all = terms(words);
  all.insert(all.end(), {{"currency", words.currencies.pattern()},
                         {"scale", words.scales.pattern() + "|mil millones|mil"},
                         {"unit", words.units.pattern()},
                         {"fraction", words.fractions.pattern()},
                         {"sign", words.signs.pattern()}});
  const auto digits = [](const Match& m) {
    return (m[0].starts_with('+') ? "+ " : "") + groups_of_digits(m.language, m[0]);
  };
  const auto dotted = [&words](const Match& m) {  // A version, or an address on a network.
    std::string parts;
    for (const std::string& part : split(m[0], '.'))
      parts = join_words({parts, parts.empty() ? "" : words.point, whole_number(m.language, part)});
    return parts;
  };
  return Rules(
      all,
      {
          {R"((?<![\w+]|\d[ .,])(?:\+\d{1,3}|0\d{1,4})(?:[ /-]\d{2,8}){1,5}\b(?<=\d{4}|\d{3} \d{3}|\d\d \d\d \d\d))",
           digits},
          {R"((?<![\d.])(?!\d{1,3}(?:\.\d{3})+(?!\.?\d))\d+(?:\.\d+){2,})", dotted},
          {R"((?<![\d/])(<fraction>)(?![\d/]))", [&words](const Match& m) { return words.fractions.at(m[1]); }},
          {R"([\d%]\K(?:[-–]| – )(?=\d))",
           [&words](const Match& m) {
             return fmt::format(" {} ", m.text.find('=') == std::string_view::npos ? words.to : words.minus);
           }},
          {R"((?<![\w)])[-−–](?=\p{Sc}? ?\d)(?!– ))",
           [&words](const Match&) { return std::string(words.minus) + ' '; }},
          {R"((<number>)(?:,[-–])?(?: ?(<scale>)(?: de)?)? ?(<currency>)(?![\pL\d]))",
           [&words](const Match& m) { return money(words, m, m[1], m[2], m[3]); }},
          {R"((?<!\pL)(<currency>) ?(<number>)(?:[,.][-–])?(?: (<scale>)(?!\pL))?)",
           [&words](const Match& m) { return money(words, m, m[2], m[3], m[1]); }},
          {R"((<number>) (<scale>)(?!\pL))",
           [&words](const Match& m) {
             const Words noun = words.scales.find(m[2]);
             return noun ? Words(count(words, m, m[1], *noun)) : std::nullopt;
           }},
          {R"((<number>) ?(<unit>)(?![\w']))",
           [&words](const Match& m) { return count(words, m, m[1], words.units.at(m[2])); }},
          {R"(\d\K ?[x×*] ?(?=\d))", " × "},
          {R"((<number>)(?:(?= (\pL+))|))", [&words](const Match& m) { return number(words, m, m[1], m[2]); }},
          {R"(\d+)", [](const Match& m) { return whole_number(m.language, m[0]); }},
          {"<sign>", [&words](const Match& m) { return ' ' + words.signs.at(m[0]) + ' '; }},
      });
}

}  // namespace myna::reading::inflected
