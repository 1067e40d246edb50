#include "core/ascii.h"
#include "tts/reading/english/english.h"
#include "tts/reading/numerals.h"

namespace myna::reading::english {
namespace {

// What is counted in Roman numerals.
constexpr std::string_view kCounted =
    "act acts amendment annex apollo appendix article articles book books bowl canto category chapter chapters class "
    "division episode factor figure grade lesson letter level mark number page pages part parts phase plate psalm "
    "round scene schedule season section series sonnet stage stave step table tier title type unit volume volumes war";

// Those whose numeral is an ordinal: rulers, popes, and heirs who are named after their fathers.
constexpr std::string_view kNames =
    "abdullah albert alexander alfonso amenhotep antiochus baldwin benedict boniface carl carlos catherine charles "
    "christian clement constantine cyrus darius david edmund edward elizabeth felipe ferdinand francis frederick "
    "friedrich george gregory gustav harald harold hassan henri henry innocent isabella ivan james john joseph julius "
    "justinian leo leopold louis ludwig malcolm margaret margrethe martin mary maximilian mehmed michael mohammed "
    "murad napoleon nicholas otto paul pedro peter philip philippe pius ptolemy rama rameses ramesses ramses richard "
    "robert "
    "rudolf selim sixtus stephen suleiman thomas thutmose urban victor wilhelm william xerxes";

constexpr std::string_view kRulers = "king queen pope emperor empress tsar czar kaiser sultan pharaoh prince duke";

// In "the part I like" and "I told Henry I would", it is the pronoun.
bool is_pronoun(const Match& m) {
  if (m[1] != "I") return false;
  if (m.after().starts_with('\'')) return !m.after().starts_with("'s");
  return m.precedes(
      "am have will shall would should could can cannot think know believe hope want wrote read said saw do don did "
      "thought felt love like mean need");
}

// Whether an "I" after a label such as "type" is its number. In "the type I prefer", a clause starts with it instead.
bool counts_one(const Match& m, bool is_capitalised, bool ends_phrase) {
  static const Pattern kDetermined(
      R"((?i)\b(?:the|this|that|an?|each|every|my|his|her|our|their|which) (?:\pL+ )?\pL+ $)");
  if (m.follows("war")) return ends_phrase || m.before().ends_with("World War ");
  if (m.precedes("cancer clinical collagen diabetes error errors studies study trial trials")) return true;
  if (ends_phrase) return is_capitalised || m.follows("type phase stage chapter volume act");
  return is_capitalised && !kDetermined.occurs_in(m.before());
}

// The word before it, then the numeral.
Words after_a_word(const Match& m) {
  static const Pattern kCapitalBefore(R"(\p{Lu}\pL+ $)"), kOpens(R"((?:^|["“(]|\b(?:of|under|by) )\pL+ $)");
  static const Pattern kSurname(R"(^\.? \p{Lu})");
  static const Pattern kLastWords(R"((\pL+)(?: \p{Lu}\.?)?(?: \p{Lu}\pL+)? \p{Lu}\pL+,? $)");
  const std::optional<int> value = roman_value(m[1]);
  if (!value || is_pronoun(m)) return std::nullopt;
  const bool is_capitalised = kCapitalBefore.occurs_in(m.before());
  const bool is_small = m[1].find_first_not_of("IVX") == std::string::npos;
  const bool ends_phrase = m.next_word().empty() || m.precedes("of and to or in");

  if (m.follows(kCounted)) {
    // "Class C" and "Appendix D" have letters, and "size XL" is no number.
    if (!is_small && (m[1].size() == 1 || !m.follows("chapter psalm bowl sonnet canto letter book")))
      return std::nullopt;
    if (m[1] == "I" && !counts_one(m, is_capitalised, ends_phrase)) return std::nullopt;
    if (m[1] == "X" && m.follows("factor letter series type number")) return std::nullopt;
    return cardinal(m.language, *value);
  }
  if (!is_capitalised || !is_small) return std::nullopt;
  const auto earlier = kLastWords.find(m.before());
  const std::string first_word = earlier ? lower_case((*earlier)[1]) : "";
  const bool is_ruler = is_among(first_word, kRulers);
  if (m[1] == "I" && !is_ruler && !ends_phrase && !kOpens.occurs_in(m.before())) return std::nullopt;
  if (m[1] == "X" && m.follows("malcolm")) return std::nullopt;
  // A single letter before a surname is an initial.
  if (m[1].size() == 1 && !is_ruler && kSurname.occurs_in(m.after())) return std::nullopt;
  const bool is_heir = m[1].size() > 1 && is_among(first_word, kNames);
  if (m.follows(kNames) || is_ruler || is_heir) return "the " + ordinal(m.language, *value);
  const bool is_sequel = m[1].size() > 1 && m[1] != "XXX" && !m.follows("the an start give");
  return is_sequel ? Words(cardinal(m.language, *value)) : std::nullopt;
}

Words as_cardinal(const Match& m) {
  const std::optional<int> value = roman_value(m[1]);
  return value ? Words(*value > 1000 ? year(m.language, *value) : cardinal(m.language, *value)) : std::nullopt;
}

Words as_ordinal(const Match& m) {
  const std::optional<int> value = roman_value(m[1]);
  return value ? Words(ordinal(m.language, *value)) : std::nullopt;
}

}  // namespace

const Rules& roman_numeral_rules() {
  static const Rules rules(
      {},
      {
          {R"(\bWW ?(?:II|2)\b)", "World War two"},
          {R"(\bWW ?[I1]\b)", "World War one"},
          {R"(\b([IVX]{2,}|V|X)(?:th\b|(?= (?:[Cc]entury|Corps|[Dd]ynasty|Olympi))))", as_ordinal},
          {R"(\b([IVX]+)(?=(?:, | and | or | to |[-–])(?:II|III|IV|VI+|IX)\b)(?<=[a-z]s I|[a-z]s V))", as_cardinal},
          {R"((?<=\pL )([IVXLCDM]+)\b(?![&/]|-\pL{3}(?<!era)|\.\w))", after_a_word},
          {R"(\b(?:one|two|three|four|five|six)(?:,| and| or| to|[-–]) ?\K(IV|V)\b(?![ -]\pL))", as_cardinal},
          // A heading, or the number of an item.
          {R"(^(?!I\b(?!\. \p{Lu})|[LCDM]\b|MIX|DI|MD|DC|CD|MM|CV|MC)([IVXLCDM]+)(?=[.:)]? ?$|[.:)] ))", as_cardinal},
          {R"((?:(?<![\w])\(|(?<=\)\()|^(?=[ivx]+[.)] ))\K(i|[ivx]{2,})(?=[.)]))", as_cardinal},
          {R"((?i:\b(?:page|pages|chapter|part|scene|section|pp?\.)) \K([ivx]{2,})\b)", as_cardinal},
          // The rest are numerals wherever they stand, but for a drip and some brands.
          {R"(\b(?!IV\b|XX+\b|VI\b|XI\b)([IVX]{2,}|M[MCDLXVI]{3,})\b)", as_cardinal},
      });
  return rules;
}

}  // namespace myna::reading::english
