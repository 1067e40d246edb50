#include <algorithm>

#include "tts/reading/english/english.h"
#include "tts/reading/numerals.h"

namespace myna::reading::english {
namespace {

std::int64_t whole_part(const std::string& number) { return integer_of(number.substr(0, number.find('.'))); }

// Whether the match lies within a sum.
bool is_arithmetic(const Match& m) {
  static const Pattern kBefore(R"((?:[\w)] ?[+×÷*^]|(?i:\b(?:what is|what's|calculate|compute)))[ (]*$)");
  static const Pattern kAfter(R"(^(?:[-−\d./ ()]|(?<=\d)[a-z]\b)*(?:[=×÷*]|\+ ?\d|equals))");
  const bool is_spaced = m[0].find(" - ") != std::string::npos;
  return kBefore.occurs_in(m.before()) || kAfter.occurs_in(m.after()) ||
         (is_spaced && m.text.find('=') != std::string_view::npos);
}

// "2 x 500 mg" multiplies, while "2 x 3 m" gives two sides.
bool multiplies(const Match& m) {
  static const Pattern kFactor(R"(^(?:10\^|[\d.]+ ?(?:[mk]?g|m[lL]|oz)\b))");
  return is_arithmetic(m) || kFactor.occurs_in(m.after());
}

bool is_about_sport(const Match& m) {
  static const Pattern kResult(
      R"((?i)\b(?:w[io]ns?|beat|beaten|lost|los[es]s?|dr[ae]w|defeat\w*|score\w*|victory|leads?|led|ended|tied?)\b)");
  return kResult.occurs_in(m.text);
}

// The first number and its unit, the dash with its spaces, and the second number.
Words dash(const Match& m) {
  const std::string first = m[1] + m[2];
  const bool is_spaced = m[3].size() > 1 && m[3].starts_with(' ');
  const bool rises = whole_part(m[1]) <= whole_part(m[4]);
  if (is_arithmetic(m) || (is_spaced && !rises && !m.has(2) && !is_about_sport(m))) return first + " minus ";
  if (m[1] == m[4] && m[1] == "50") return first + " ";
  return first + (m.follows("between") ? " and " : " to ");
}

// Each side's points.
Words score(const Match& m) {
  if (!is_about_sport(m) || counts_things(m) || is_arithmetic(m)) return std::nullopt;
  const auto points = [&](std::size_t side) {
    return m.integer(side) == 0 && m.language.is_british() ? "nil" : cardinal(m.language, m.integer(side));
  };
  if (!m.language.is_british()) return join_words({points(1), "to", points(2)});
  return join_words({points(1), m[1] == m[2] && m.integer(1) > 0 ? "all" : points(2)});
}

// Small numbers are said whole, as in "a 4-4-2 formation", and long ones are a code.
Words chain(const Match& m) {
  static const Pattern kLong(R"(\d{3}|\b0\d)");
  static const Rules kCommas({}, {{"[-–]", ", "}});
  return kLong.occurs_in(m[0]) ? groups_of_digits(m.language, m[0]) : kCommas.apply(m[0]);
}

// The two numbers. Where this declines, they are a fraction.
Words slash(const Match& m) {
  static const Glossary kSayings("24/7=twenty-four seven|9/11=nine eleven|50/50=fifty fifty|20/20=twenty twenty");
  static const Pattern kRating(R"((?i)\b(?:rat(?:ed?|ing)|scor(?:ed?|es|ing)|stars?|g[ia]ves?|got|marks?|passed)\b)");
  constexpr std::string_view kAfterMark =
      "and at because but by correct for from in marks on overall points questions rating right star stars tests with";
  if (Words saying = kSayings.find(m[0])) return saying;
  if (m.follows("page step part slide question episode")) return m[1] + " of " + m[2];
  // In "give 1/2 tablet", it measures the word after it.
  const bool stands_alone = m.next_word().empty() || m.precedes(kAfterMark);
  const bool is_mark =
      kRating.occurs_in(m.text) && stands_alone && m.integer(2) > 2 && whole_part(m[1]) <= m.integer(2);
  if (is_mark || m[1] == m[2]) return m[1] + " out of " + m[2];
  if (m.precedes("time") && m.integer(2) <= 8) return m[1] + " " + m[2];
  return m[0].find('.') != std::string::npos ? Words(m[1] + " over " + m[2]) : std::nullopt;
}

}  // namespace

const Rules& range_rules() {
  static const Rules rules(
      terms({{"currency", R"(\p{Sc})"}}),
      {
          {R"((?<![\w.,-])[1-9]\d{0,2}(?= (?:\d{3} )*0\d\d\b)(?: \d{3})+\b)",
           [](const Match& m) {
             std::string grouped = m[0];
             std::ranges::replace(grouped, ' ', ',');
             return grouped;
           }},
          // A price in euros may be written as on the continent.
          {R"((?<![\d.,])(?:(?<=€|€ )|(?=[\d.,]+ ?€))(\d{1,3}(?:\.\d{3})*),(\d\d)(?!\d))",
           [](const Match& m) { return digits_in(m[1]) + '.' + m[2]; }},
          // The same amount twice, as in "200g/7oz", unless it is a rate.
          {R"(\d ?\pL{1,4}\K/(?=100 ?(?:km|g|m[lL])\b|5 ?m[lL]\b))", " per "},
          {R"(\d ?(?:°[CF]|[a-z]{1,4})\K/(?=\d)|\d\K/(?=<currency>))", " or "},
          {R"((?<![\w.])(<number>)[eE]\+?([-−]?\d{1,3})\b<end>)", "$1 times 10^$2"},
          {R"(<start>(?<![\w/])\d+(?:[-–]\d+){2,}\b(?![/.,]\d))",
           [](const Match& m) { return is_arithmetic(m) ? std::nullopt : chain(m); }},
          {R"((?<![\w.,/$£€-])(\d{1,3})[-–:](\d{1,3})\b(?![-–/%])<end>)", score},
          // The hyphen of "1-1/2" joins a whole number to its fraction.
          {R"((?<![\w.,/-])(\d+)-(?=[1-7]/[2348]\b|\d\d?/(?:16|32)\b))", "$1 "},
          // Digits after a capital or a hyphen are a name's, as in "B2-4" and "GPT-4-32k".
          {R"((?<![\pL\d.,]|\pL-)(<number>)((?:%|°[CF]?|st|nd|rd|th|[a-zKMB]{1,2})?)([-–]| [-–] )(?=[-−]?<currency>?(<number>)))",
           dash},
          {R"(\d\K:(?=\d))", " to "},
          {R"((?<![\w/.,])(<number>)/(\d++)(?![/.,]\d))", slash},
          {R"(\d\K/(?=\d+/\d)|\d/\d+\K/(?=\d))", " slash "},
          {R"(slash \d+\K/(?=\d))", " slash "},
          {R"((?<![\w)%.,\p{Sc}-])(?:[-−]|(?<!\S)–)(?=(?:[A-Z]{0,2}<currency> ?)?\.?\d))", "minus "},
          {R"([:=] \K[-−–] (?=<currency>|<number>(?:%|[.,;]?$)))", "minus "},
          {R"((<currency>)\((<number>)\))", "minus $1$2"},  // A loss, as accounts write it.
          {R"((<currency>)[-−–](?=\.?\d))", "minus $1"},
          {R"(\b(?:UTC|GMT)\K[-−–](?=\d))", " minus "},
          {R"((?<![\w.,])(?!0x)<number>(?: ?[a-z]{2}|["″])?\K ?[x×] ?(?=\d))",
           [](const Match& m) { return multiplies(m) ? " times " : " by "; }},
          {R"((?<![\w.,])<number>\Kx\b)",
           [](const Match& m) { return m.text.find('=') != std::string_view::npos ? " X" : " times"; }},
          {R"((?<![\w)])[~∼]\s?(?=<currency>?\.?\d|minus))", "about "},
          {R"(\d\K ?[~∼] ?(?=\d))", " to "},
      });
  return rules;
}

}  // namespace myna::reading::english
