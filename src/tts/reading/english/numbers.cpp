#include "tts/reading/english/english.h"
#include "tts/reading/numerals.h"

namespace myna::reading::english {
namespace {

constexpr std::string_view kOftenCounted =
    "bytes calories characters copies days dollars euros feet hours items kilometers kilometres men meters metres "
    "miles "
    "minutes pages people pixels points pounds seconds steps students times tokens tons units users votes words years";

// Four digits are a year unless they count something. Before 1100 they are more often a count.
Words year_or_count(const Match& m) {
  static const Pattern kSumBefore(R"((?:[=+×÷*^<>#]|minus|times|plus|\bby(?<=\d by)) ?$)");
  static const Pattern kSumAfter(R"(^ ?(?:[=+×÷*^%]|minus\b|times\b|by \d|to \d+ \pL+s\b))");
  if (kSumBefore.occurs_in(m.before()) || kSumAfter.occurs_in(m.after())) return std::nullopt;
  const bool is_announced =
      m.follows("in since until till during year circa the spring summer autumn fall winter early late");
  // Most who count past a thousand write a comma, so "2020 elections" needs more than a plural to be a count.
  const bool is_counted =
      counts_things(m) &&
      (m.integer(0) < 1900 || m.before().empty() || m.precedes(kOftenCounted) ||
       m.follows("about almost approximately are around exactly had has have nearly only over some than were with"));
  const bool is_count = is_counted || m.follows("page pages number line total totals equals") || m.integer(0) < 1100 ||
                        m.integer(0) == 2048;
  return is_announced || !is_count || (m.follows("of from by") && !counts_things(m))
             ? Words(year(m.language, m.integer(0)))
             : std::nullopt;
}

// Any minus sign, then the exponent.
Words power(const Match& m) {
  if (!m.has(1) && m[2] == "2") return " squared";
  if (!m.has(1) && m[2] == "3") return " cubed";
  return join_words({" to the power of", m.has(1) ? "minus" : "", quantity(m.language, m[2])});
}

// Digits that touch a letter name a model, as in "A320" and "1080p".
Words model_number(const Match& m) { return in_pairs(m.language, digits_in(m[0])); }

}  // namespace

const Rules& number_rules() {
  static const Rules rules(
      terms(), {
                   {R"( ?\^ ?(?|\(([-−]|minus )?(<number>)\)|([-−]|minus )?(<number>)))", power},
                   {R"(<start>(\d+)/(\d+)(?:ths?|rds?)\b)", "$1/$2"},
                   {R"(<start>(\d{1,3}(?:,\d{3}){1,4}|\d{1,15})(?i:st|nd|rd|th)(s?)\b)",
                    [](const Match& m) { return ordinal(m.language, m.integer(1)) + m[2]; }},
                   {R"((?<![\w.,])(\d{1,4})'?s\b)", [](const Match& m) { return plural(in_pairs(m.language, m[1])); }},
                   {R"((?<![\w.,/]|\p{Lu}-)(?:1\d|20)\d\d(?![\w/])<end>)", year_or_count},
                   {R"((?:(?<=\pL)|(?<=\p{Lu})-)\d++<end>|(?<![\d.,])\d{3,4}(?=\pL))", model_number},
                   {R"((?<=\pL)-(?=\d))", " "},
                   {R"((?<=\d),(?=\d)(?!\d{3}(?!\d)|\d\d,\d\d))", ", "},
                   // Without separators, more than nine digits are a code.
                   {R"((?<![\d.,])\d{10,}<end>)", [](const Match& m) { return digit_by_digit(m.language, m[0]); }},
                   {R"((?<![\d])<quantity>)", [](const Match& m) { return quantity(m.language, m[0]); }},
                   {R"(\d+)", [](const Match& m) { return quantity(m.language, m[0]); }},
               });
  return rules;
}

}  // namespace myna::reading::english
