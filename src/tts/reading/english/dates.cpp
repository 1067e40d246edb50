#include <utility>

#include "text/lists.h"
#include "tts/reading/english/english.h"
#include "tts/reading/numerals.h"

namespace myna::reading::english {
namespace {

std::string month_name(std::int64_t month) { return split(kMonthNames, '|').at(month - 1); }

bool is_day(std::int64_t day) { return day >= 1 && day <= 31; }

// After a comma, if there is one. A year of two digits is said as it is written.
std::string and_year(const Match& m, const std::string& written) {
  if (written.empty() || written == kNoYear) return "";
  const std::int64_t number = integer_of(written);
  if (written == "00") return ", two thousand";
  return ", " + (written.size() == 2 ? last_pair(m.language, number) : year(m.language, number));
}

std::string_view article(const Match& m) { return m.follows("the") ? "" : "the"; }

Words date(const Match& m, std::int64_t day, std::int64_t month, const std::string& written_year) {
  if (!is_day(day) || month < 1 || month > 12) return std::nullopt;
  const std::string name = month_name(month);
  const std::string nth = ordinal(m.language, day);
  return (m.language.is_british() ? join_words({article(m), nth, "of", name}) : join_words({name, nth})) +
         and_year(m, written_year);
}

// The year, a separator, the month and the day, then any T before a time.
Words iso_date(const Match& m) {
  const Words words = date(m, m.integer(4), m.integer(3), m[1]);
  return words && m.has(5) ? *words + " at " : words;
}

// Two numbers with a separator between, then any year. They are in the region's order unless that makes no date.
Words numeric_date(const Match& m) {
  std::int64_t month = m.integer(1), day = m.integer(3);
  if (m.language.is_british() || m[2] == ".") std::swap(day, month);
  if (month > 12) std::swap(day, month);
  return date(m, day, month, m[4]);
}

// Without a year, "3/4" is a date only after a word such as "on".
Words date_without_year(const Match& m) {
  const bool is_announced = m.follows(
      "on until till since due dated before after monday tuesday wednesday thursday friday saturday sunday starting");
  const bool is_fraction = m.precedes("of cup cups inch mile tank teaspoon pound hour") || counts_things(m);
  return is_announced && !is_fraction && m[0] != "9/11" && m[0] != "24/7" ? numeric_date(m) : std::nullopt;
}

// "third", or "third to fifth".
Words days(const Match& m, std::size_t first, std::size_t last) {
  if (!is_day(m.integer(first)) || (m.has(last) && !is_day(m.integer(last)))) return std::nullopt;
  const std::string_view link = m[last - 1].find("and") != std::string::npos ? "and" : "to";
  const std::string words = ordinal(m.language, m.integer(first));
  return m.has(last) ? join_words({words, link, ordinal(m.language, m.integer(last))}) : words;
}

// The month, the day, any link and last day, and any year.
Words month_first(const Match& m) {
  const Words nth = days(m, 2, 4);
  const bool is_count = !m.has(5) && m.precedes("people miles times years days men percent million billion");
  if (!nth || is_count) return std::nullopt;
  return join_words({m[1], m.language.is_british() ? "the" : "", *nth}) + and_year(m, m[5]);
}

// The day, any link and last day, the month, and any year.
Words day_first(const Match& m) {
  const Words nth = days(m, 1, 3);
  return nth ? Words(join_words({article(m), *nth, "of", m[4]}) + and_year(m, m[5])) : std::nullopt;
}

Words month_and_year(const Match& m) { return join_words({month_name(m.integer(1)), year(m.language, m.integer(2))}); }

// "1980s" and "'80s". Without its apostrophe, "30s" may be seconds.
Words decade(const Match& m) {
  const bool is_announced = m.follows("the his her their my your our early mid late low high upper and or to") ||
                            m.before().ends_with("mid-") || m.before().ends_with("over-");
  if (m[2] == "10" && m.precedes("of")) return "tens";
  if (m[2].size() < 4 && !m.has(1) && !is_announced && !m.precedes("music style and")) return std::nullopt;
  return plural(year(m.language, m.integer(2)));
}

// "1939-45", "1939–1945" and "2024/25".
Words span_of_years(const Match& m) {
  const std::int64_t first = m.integer(1), last = m.integer(2);
  const bool is_round_count = first % 50 == 0 && last % 50 == 0 && !m.follows("in from of the years period circa");
  if (m[2].size() == 4 && (last <= first || last > 2100 || is_round_count)) return std::nullopt;
  return join_words({year(m.language, first), "to",
                     m[2] == "00"       ? year(m.language, first / 100 * 100 + 100)
                     : m[2].size() == 2 ? last_pair(m.language, last)
                                        : year(m.language, last)});
}

Words as_year(const Match& m) {
  return m.integer(0) < 1000 ? cardinal(m.language, m.integer(0)) : year(m.language, m.integer(0));
}

}  // namespace

const Rules& date_rules() {
  static const Rules rules(
      terms({{"month", R"((?=\p{Lu})(?i:)" + std::string(kMonthNames) + ")"},
             {"nth", "(?:st|nd|rd|th|d)?"},
             {"link", " ?[-–] ?| to | and "},
             {"year", R"((?:1\d|20|21)\d\d\b<end>)"},
             {"alone", R"((?<![\w.,/$£€:-]))"}}),
      {
          {R"((?:<month> \d\d?<nth>(?:, <year>)?|\d <month>(?: <year>)?)\K(?: ?– ?| - |-(?=\pL))(?=<month> \d|\d\d?<nth> <month>))",
           " to "},
          {R"(\d(?: BCE?| AD)?\K ?[-–] ?(?=\d{1,4} ?(?:BCE?|AD|CE)\b|(?i:present)\b))", " to "},
          {R"(<alone>(\d{4})([-/])(\d\d?)\2(\d\d?)(?:(T)(?=\d)|\b(?![-/]\d)))", iso_date},
          {R"((?<![\w.,/$£€:])(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?<=/)\d\d|(?<=\d\d-\d\d-)\d\d)\b(?![/.]\d))",
           numeric_date},
          {R"(<alone>(\d\d?)(/)(\d\d?)\b(?![/.]\d))", date_without_year},
          {R"(<alone>(0?[1-9]|1[0-2])/((?:19|20)\d\d)\b(?<!1/2000)<end>)", month_and_year},
          {R"((?<![\w.,/$£€:])(\d\d?)<nth>(?:(<link>)(\d\d?)<nth>)?(?: of |[ -])(<month>)\b(?! (?:[1-9]|[12]\d|3[01])\b(?!:))(?:(?:,? |-)(<year>|0\d\b(?![:.]\d)))?)",
           day_first},
          {R"(\b(<month>) (?:the )?(\d\d?)<nth>\b(?:(<link>)(\d\d?)<nth>\b(?! ?[AP]M|:\d))?(?![:.,]\d|%)(?:,? (<year>))?)",
           month_first},
          {R"(\b1(,?0)?00'?s(?= of\b))", [](const Match& m) { return m.has(1) ? "thousands" : "hundreds"; }},
          {R"((?:(')|\b)(\d\d?0|\d0|[12]\d\d0)'?s\b)", decade},
          {R"((?:(?<![\w'])|(?<=Q\d))'(\d\d)\b(?!'))",
           [](const Match& m) { return last_pair(m.language, m.integer(1)); }},
          {R"(<alone>(<year>)(?:[-–/]| [-–] (?=\d{4}))(\d{4}|\d\d)\b(?![-/]\d)<end>)", span_of_years},
          {R"(<start>\b\d{1,4}(?= ?(?:BCE?|AD|CE)\b)|\b(?:AD|<month>,?|circa|©|FY) ?\K\d{4}\b<end>)", as_year},
      });
  return rules;
}

}  // namespace myna::reading::english
