#include "text/lists.h"
#include "tts/reading/english/english.h"
#include "tts/reading/numerals.h"

namespace myna::reading::english {
namespace {

Words digits(const Match& m) { return groups_of_digits(m.language, m[0]); }
Words pairs(const Match& m) { return in_pairs(m.language, m[0]); }

Words telephone(const Match& m) {
  static const Rules kTollFree({}, {{R"(^((?:one, )?)eight zero zero,)", "$1eight hundred,"}});
  if (digits_in(m[0]).size() < 7) return std::nullopt;
  return join_words({m[0].starts_with('+') ? "plus" : "", kTollFree.apply(groups_of_digits(m.language, m[0]))});
}

// "555-0199" is a telephone number, but "500-1000" and "980-1037" are ranges.
Words local_telephone(const Match& m) {
  const bool is_announced = m.follows("call dial phone telephone fax text number is at on") && m.integer(2) % 50 != 0;
  const bool is_range = (m.integer(1) % 10 == 0 && m.integer(2) % 10 == 0 && m[2][0] != '0') ||
                        (m.integer(2) >= 1000 && m.integer(2) - m.integer(1) < 150) || counts_things(m);
  return is_announced || m[1] == "555" || !is_range ? digits(m) : std::nullopt;
}

// Each part is a number of its own, so that 3.10 does not sound like 3.1.
Words version(const Match& m) {
  std::string words;
  for (const std::string& part : split(m[0], '.'))
    words = join_words({words, words.empty() ? "" : "point", part == "x" ? "X" : quantity(m.language, part)});
  return words;
}

// The four bytes, then any port or prefix.
Words internet_address(const Match& m) {
  std::string words;
  for (const std::string& part : split(m[1], '.')) {
    if (integer_of(part) > 255) return std::nullopt;
    words = join_words({words, words.empty() ? "" : "dot",
                        part.size() == 3 ? digit_by_digit(m.language, part) : quantity(m.language, part)});
  }
  return join_words({words,
                     m[2] == ":" ? "port"
                     : m.has(2)  ? "slash"
                                 : "",
                     m.has(3) ? in_pairs(m.language, m[3]) : ""});
}

Words postcode(const Match& m) {
  std::string words;
  for (const char sign : m[0]) {
    const std::string one(1, sign);
    if (sign == ' ') {
      words += ',';
    } else {
      words = join_words({words, sign <= '9' ? digit_by_digit(m.language, one) : one});
    }
  }
  return words;
}

}  // namespace

const Rules& code_rules() {
  static const Rules rules(
      terms({{"street", "Street|Avenue|Road|Boulevard|Drive|Lane|Court|Place|Way|Square|Parkway|Terrace|Broadway"},
             {"secret",
              "zip|zip code|postcode|postal code|code|pin|passcode|password|otp|id|isbn|serial|extension|"
              "(?:account|card|order|tracking|serial|reference|confirmation|phone|ticket|invoice|policy|case)"
              "(?: number)?|ending in|ending with"},
             {"versioned",
              "version|versions|release|section|sections|chapter|figure|table|clause|article|rule|python|"
              "ios|macos|android|ubuntu|linux|kernel|java|ruby|php|node|gcc|cuda|§"}}),
      {
          {R"((?<![\w.])(\d{1,3}(?:\.\d{1,3}){3})(?:([:/])(\d+))?(?!\.?\w))", internet_address},
          {R"((?<![\w)])\+\d{1,3}(?:[-. ]?\(\d+\))?(?:[-. ]?\d{1,5}){2,6}+(?![,.]?\d|%))", telephone},
          {R"((?<![\w.,$-])(?:1[-. ])?(?:\(\d{3}\)[ -]?\d{3}[-. ]|\d{3}([-.])\d{3}\1|\d{3} \d{3}[ -])\d{4}\b<end>)",
           telephone},
          {R"((?<![\w.,:/-])\(?0[1-9]\d{1,3}\)?[ -]\d{3,6}(?:[ -]\d{3,4})?\b<end>)", telephone},
          {R"(\b1-8\d\d(?=-\p{Lu}))",
           [](const Match& m) { return m[0] == "1-800" ? "one, eight hundred" : digits(m); }},
          {R"(\b\d{4}([ -])\d{4}\1\d{4}\1\d{4}\b|\b\d{3}-\d\d-\d{4}\b|\b97[89](?:-\d+){1,4}\b(?<=\d{4}|-\d))", digits},
          {R"((?<![\w.,$£€-])([2-9]\d\d)-(\d{4})(?![\w-])<end>)", local_telephone},
          {R"((?:zero|one|two|three|four|five|six|seven|eight|nine)\K x(\d{2,5})\b)", ", extension $1"},
          {R"((?i)\b(?:call|calls|called|calling|dial|dials|dialed|dialled|ring|text) \K(?:[1-9]11|999|112|988|101|000)\b<end>)",
           digits},
          {R"(\b911(?= (?:call|operator|dispatch|emergency)))", digits},
          {R"((?i)\b(?:(?:status|error|exit|http)(?: code)?) \K[1-5]\d\d\b<end>)", pairs},
          {R"((?i)\b<secret>(?: is| was|:)? #?\K\d{3,}(?:-\d+)*\b<end>)",
           [](const Match& m) { return counts_things(m) ? std::nullopt : digits(m); }},
          {R"((?:, \p{Lu}\pL+(?: \p{Lu}\pL+)?| D C) \K\d{5}(?:-\d{4})?\b<end>)",
           [](const Match& m) { return counts_things(m) ? std::nullopt : digits(m); }},
          {R"(\b\d{5}-\d{4}\b|(?<=#)\d{5,}\b)", digits},
          {R"(\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b)", postcode},
          {R"((?<![\w.,$£€])\d{3,5}(?=[A-Z]? (?:(?:\p{Lu}\pL*|\d+(?:st|nd|rd|th)) ){0,3}<street>\b))", pairs},
          {R"((?i:\b(?:room|suite|apartment|flight|route|highway|interstate|boeing|box|form|port|gate)) #?\K\d{3,4}\b<end>)",
           [](const Match& m) { return counts_things(m) ? std::nullopt : pairs(m); }},
          // A standard or a model, as in "ISO 9001", and a screen's size.
          {R"(\b(?:ISO|RFC|IEC|IEEE|RTX|GTX|RX) \K\d{3,4}\b<end>)", pairs},
          {R"(<start>\b(\d{3,4}) ?[x×] ?(\d{3,4})\b(?! ?=)<end>)",
           [](const Match& m) { return in_pairs(m.language, m[1]) + " by " + in_pairs(m.language, m[2]); }},
          {R"(\ba \K[45]0[1-9]\b<end>(?![(k-]| ?%))", pairs},
          {R"(\b(40[13])\(?([kb])\b\)?)",
           [](const Match& m) { return in_pairs(m.language, m[1]) + (m[2] == "k" ? " K" : " B"); }},
          {R"((?i:\bversion )\Kv(?=\d))", ""},
          {R"(\b[vV](?=\d+\.\d)|\bv(?=\d+\b))", "version"},
          {R"((?i:(?<!\w)<versioned>) ?\K\d+\.\d++(?:\.\d+)*+(?:\.x)?(?!%| (?:[mb]illion|percent|times|[ckm]?m|kg|ft)\b))",
           version},
          // Three parts are a date if the last is a year.
          {R"(<start>(?!\d\d?\.\d\d?\.\d{4}\b|\d{1,3}(?:\.\d{3})+\b)\d+(?:(?:\.\d+){2,}|(?:\.\d+)*\.x\b))", version},
      });
  return rules;
}

}  // namespace myna::reading::english
