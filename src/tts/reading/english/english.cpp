#include "tts/reading/english/english.h"

#include <utility>

#include "tts/reading/icu.h"
#include "tts/reading/numerals.h"

namespace myna::reading::english {
namespace {

// Words that follow an amount and are not what it measures.
constexpr std::string_view kFunctionWords =
    "a about across after against ago always an and apiece are as at away back because before being besides between "
    "but by can could does down during each every for from goes had has have he his i if in into is it its less long "
    "marks "
    "more must of off on onwards or over per perhaps plus seems she should so than that the they this thus to towards "
    "under unless until up versus was we went were when where whereas which who will with would you";

std::string fraction(const Language& language, std::int64_t above, std::int64_t below, bool follows_whole) {
  const bool has_name = below >= 2 && (above < below || (below <= 4 && above < 10)) && above > 0 &&
                        (below <= 20 || below == 32 || below == 64 || below == 100 || below == 1000);
  if (!has_name) return join_words({cardinal(language, above), "over", cardinal(language, below)});
  std::string part = below == 2 ? "half" : below == 4 ? "quarter" : ordinal(language, below);
  if (part.starts_with("one ")) part.erase(0, 4);  // As in "one hundredth".
  if (above > 1) return join_words({cardinal(language, above), plural(part)});
  return join_words({follows_whole ? (part.starts_with('e') ? "an" : "a") : "one", part});
}

}  // namespace

std::string read(std::string text, const Language& language) {
  for (const auto table : {web_rules, abbreviation_rules, roman_numeral_rules})
    text = table().apply(std::move(text), language);
  for (const auto table : {code_rules, date_rules, time_rules, range_rules, money_rules, measure_rules, number_rules}) {
    if (text.find_first_of("0123456789") == std::string::npos) break;
    text = table().apply(std::move(text), language);
  }
  return sign_rules().apply(bare_unit_rules().apply(std::move(text)), language);
}

Terms terms(const Terms& more) {
  Terms all = {
      {"start", R"((?<!\d|\d[.,]))"},
      {"end", R"((?![.,]?\d))"},
      // India's groups are of two digits, but for the last.
      {"number", R"((?:[1-9]\d{0,2}(?:(?:,\d{3})+|(?:,\d\d)+,\d{3})(?!\d)|\d++)(?:\.\d++)?+|(?<![\w.])\.\d++)"},
      {"quantity", R"((?:\d+[ -](?=\d{1,2}/\d{1,2}\b))?\d+/\d++(?![/.,]\d)|<number>)"}};
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

std::string cardinal(const Language& language, std::int64_t number) {
  return spell_number("en", number, language.is_british() ? "cardinal-verbose" : "cardinal");
}

std::string ordinal(const Language& language, std::int64_t number) {
  return spell_number("en", number, language.is_british() ? "ordinal-verbose" : "ordinal");
}

std::string year(const Language& language, std::int64_t number) {
  return number % 1000 < 10 || number > 9999 ? cardinal(language, number) : in_pairs(language, std::to_string(number));
}

std::string quantity(const Language& language, std::string_view written) {
  static const Pattern kFraction(R"(^(?:(\d+)[ -])?(\d+)/(\d+)$)");
  if (const auto parts = kFraction.find(written)) {
    const std::string part = fraction(language, parts->integer(2), parts->integer(3), parts->has(1));
    return parts->has(1) ? join_words({cardinal(language, parts->integer(1)), "and", part}) : part;
  }
  const std::size_t point = written.find('.');
  const std::string_view form = language.is_british() ? "cardinal-verbose" : "cardinal";
  std::string whole = point == 0 ? "" : whole_number(language, written.substr(0, point), form);
  if (point == std::string_view::npos) return whole;
  return join_words({whole, "point", digit_by_digit(language, written.substr(point))});
}

std::string in_pairs(const Language& language, std::string_view digits) {
  const std::int64_t number = integer_of(digits);
  if (digits.size() > 4 || digits.starts_with('0')) return digit_by_digit(language, digits);
  if (number < 100 || number % 1000 == 0) return cardinal(language, number);
  return join_words(
      {cardinal(language, number / 100), number % 100 == 0 ? "hundred" : last_pair(language, number % 100)});
}

std::string last_pair(const Language& language, std::int64_t number) {
  return join_words({number < 10 ? "oh" : "", cardinal(language, number)});
}

std::string plural(std::string_view words) {
  static const Rules kEndings({}, {{R"(\bfoot$)", "feet"},
                                   {R"(\bhalf$)", "halves"},
                                   {R"(\bpenny$)", "pence"},
                                   {R"(\bkrona$)", "kronor"},
                                   {R"(\bkrone$)", "kroner"},
                                   {R"(\breal$)", "reais"}});
  std::string word(words);
  if (std::string irregular = kEndings.apply(word); irregular != word) return irregular;
  if (word.ends_with("hertz") || is_among(word, "yen yuan won rand baht bitcoin horsepower bar stone")) return word;
  if (word.ends_with('y') && !word.ends_with("ay")) return word.substr(0, word.size() - 1) + "ies";
  return word + (word.ends_with("ch") || word.ends_with('x') ? "es" : "s");
}

bool is_attributive(const Match& match) {
  const std::string noun = match.next_word();
  return match.follows("a an the this my your his its our their") && !noun.empty() && !noun.ends_with("ed") &&
         !is_among(noun, kFunctionWords);
}

bool counts_things(const Match& match) {
  const std::string noun = match.next_word();
  if (noun.empty() || !match.after().substr(1).starts_with(noun) || is_among(noun, kFunctionWords)) return false;
  return (noun.ends_with('s') && !noun.ends_with("ss") && !noun.ends_with("us") && !noun.ends_with("is")) ||
         is_among(noun, "people men women children feet staff personnel aircraft sheep cattle fish percent");
}

}  // namespace myna::reading::english
