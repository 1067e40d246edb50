#include "tts/sentence_ends.h"

#include <algorithm>
#include <string>

#include "core/ascii.h"
#include "text/characters.h"
#include "text/utf8.h"
#include "tts/reading/inline_phonemes.h"

namespace myna {
namespace {

using namespace characters;

constexpr std::u32string_view kSentenceMarks = U"!?。！？｡؟।॥։።";
constexpr std::u32string_view kClauseMarks = U",;:—–，、；：،؛";
constexpr std::u32string_view kClosers = U"\"')]}’”»）」』】》";
constexpr std::u32string_view kEmphasis = U"*_`~";

// A name follows a title, so its capital says nothing.
constexpr std::string_view kTitles =
    " adm amb atty brig capt cdr cmdr col cpl det dra drs fr gen gov hon insp lieut lt maj messrs mlle mme mr mrs ms"
    " msgr mt mx pres prof pvt rep reps rev rt sen sens sgt sr sra srta ste supt ";
constexpr std::string_view kLeadIns = " a.k.a bzw ca cf d.h e.g i.e v viz vs z.b ";
constexpr std::string_view kTitlesOrPlaces = " dr ft st ";
constexpr std::string_view kAbbreviations =
    " al approx apr apt ariz assoc aug ave bldg blvd bros calif ch chap co corp dec dept ed eq esp est etc feb fig figs"
    " fri govt inc incl jan jr jul jun ltd mar misc mon mio mrd nov oct oz ph.d pp pt rd sec sep sept tbsp thu thurs"
    " tsp tue tues univ usw vol vols ";

// Words that begin sentences and are no names.
constexpr std::string_view kOpeners =
    " a after all an and as at but by each everyone for he her here his how however i if in it its many most my no not"
    " now on our please she so some that the their then there these they this those to we what when where while why"
    " with yet you your das der die er es ich sie wir elle il je nous ";

// What follows a time of day, a weekday or a German ordinal within a sentence.
constexpr std::string_view kTimeWords =
    " monday tuesday wednesday thursday friday saturday sunday eastern central mountain pacific et ct mt pt est edt cst"
    " cdt mst mdt pst pdt utc gmt bst cet ";
constexpr std::string_view kWeekdays = " mon tue tues wed thu thur thurs fri sat sun ";
constexpr std::string_view kMonths = " jan feb mar apr may jun jul aug sep oct nov dec ";
constexpr std::string_view kGermanMonths =
    " januar februar märz april mai juni juli august september oktober november dezember ";
constexpr std::string_view kGermanArticles = " am beim das dem den der des die ihrem im ins seinem vom zum zur ";
constexpr std::size_t kLongestUnknownAbbreviation = 4;

bool among(std::u32string_view marks, char32_t character) { return marks.find(character) != std::string_view::npos; }

bool is_listed(std::string_view list, std::u32string_view word) {
  return list.find(' ' + lower_case(to_utf8(word)) + ' ') != std::string_view::npos;
}

bool may_trail(char32_t character) {
  return among(kClosers, character) || among(kEmphasis, character) ||
         (is_picture(character) && !is_inline_phoneme(character));
}

// The end of `text` whose characters all pass `test`.
template <class Test>
std::u32string_view tail_of(std::u32string_view text, const Test& test) {
  return text.substr(text.rend() - std::find_if_not(text.rbegin(), text.rend(), test));
}

Ending ending_by_full_stop(std::u32string_view before) {
  const std::u32string_view word = tail_of(before, [](char32_t c) { return is_alphanumeric(c) || c == '.'; });
  const std::u32string_view rest = before.substr(0, before.size() - word.size());
  if (word.empty()) return Ending::possible;
  if (is_number(word.back())) {
    const bool numbers_an_item = word.size() <= 2 && std::ranges::none_of(rest, is_alphanumeric);
    return numbers_an_item ? Ending::none : Ending::likely;
  }
  if (is_listed(kLeadIns, word) && word != U"V") return Ending::none;
  // "20 °C." and "5 m." end in a unit.
  const bool follows_number = rest.ends_with(U'°') || (rest.size() > 1 && is_number(rest.end()[-2]));
  const bool is_initial = word.size() == 1 && word != U"I" && !rest.ends_with('\'') && !follows_number;
  const bool is_initialism = among(word, '.') && std::ranges::none_of(word, is_lower_case) && !word.ends_with('M');
  const bool names_a_place = is_listed(kTitlesOrPlaces, word) && !is_lower_case(word[0]);
  if (is_initialism || names_a_place || (is_initial && (!is_lower_case(word[0]) || word == U"z" || word == U"d")))
    return Ending::unlikely;
  if (is_listed(kTitles, word)) return is_lower_case(word[0]) ? Ending::possible : Ending::none;
  if (among(word, '.') || is_listed(kAbbreviations, word)) return Ending::possible;
  return word.size() <= kLongestUnknownAbbreviation ? Ending::likely : Ending::certain;
}

// The last word of `text`, with any full stops within it.
std::u32string_view last_word(std::u32string_view& text) {
  text.remove_suffix(tail_of(text, [](char32_t c) { return !is_alphanumeric(c); }).size());
  const std::u32string_view word = tail_of(text, [](char32_t c) { return is_alphanumeric(c) || c == '.'; });
  text.remove_suffix(word.size());
  return word;
}

// Whether the capital of `word` belongs to a name that the abbreviation or the ordinal before it leads up to.
bool leads_up_to(std::u32string_view text, std::u32string_view word) {
  const std::u32string_view last = last_word(text);
  if (is_listed(" a.m p.m m ", last)) return is_listed(kTimeWords, word);
  if (is_listed(kWeekdays, last)) return !is_lower_case(last[0]) && is_listed(kMonths, word.substr(0, 3));
  if (is_listed(" apt art ch chap fig figs pt sec vol vols ", last))
    return (!is_lower_case(last[0]) || word.size() > 1) && std::ranges::none_of(word, is_lower_case);
  if (is_listed(" ave blvd rd ", last)) return is_listed(" ne nw se sw apt suite ", word);
  if (is_listed(" mio mrd ", last)) return !is_listed(kOpeners, word);
  if (last.empty() || last.size() > 3 || !std::ranges::all_of(last, is_number)) return false;
  const bool has_article = is_listed(kGermanArticles, last_word(text));
  return is_listed(kGermanMonths, word) || (has_article && !is_listed(kOpeners, word));
}

}  // namespace

Ending ending_of(std::u32string_view text) {
  const std::u32string_view trailing = tail_of(text, may_trail);
  text.remove_suffix(trailing.size());
  if (text.empty()) return Ending::none;
  const char32_t mark = text.back();
  if (among(kClauseMarks, mark)) return Ending::clause;
  if (mark == '.') return ending_by_full_stop(text.substr(0, text.size() - 1));
  if (mark == U'…') return Ending::possible;
  if (!among(kSentenceMarks, mark)) return Ending::none;
  return trailing.find_first_of(kClosers) == std::string_view::npos ? Ending::certain : Ending::possible;
}

Ending unspaced_ending_of(std::u32string_view text, char32_t next) {
  if (may_trail(next) || among(kSentenceMarks, next)) return Ending::none;
  text.remove_suffix(tail_of(text, may_trail).size());
  const bool has_wide_mark = !text.empty() && is_chinese_or_japanese(text.back());
  return has_wide_mark ? ending_of(text) : Ending::none;
}

bool ends_before(std::u32string_view text, std::u32string_view next) {
  text.remove_suffix(tail_of(text, is_space).size());
  const bool is_aside = next.starts_with('(');
  next.remove_prefix(std::ranges::find_if(next, is_alphanumeric) - next.begin());
  const std::u32string_view word(next.begin(), std::ranges::find_if_not(next, is_alphanumeric));
  const Ending ending = ending_of(text);
  if (word.empty()) return ending == Ending::likely || (ending == Ending::clause && !text.ends_with(':'));
  if (is_number(word[0])) return false;
  if (ending == Ending::clause) return !text.ends_with(U'–');  // It may lie within a range of dates.
  if (is_lower_case(word[0]) || (is_aside && ending == Ending::possible)) return false;
  if (ending != Ending::unlikely) return !leads_up_to(text, word);
  const bool is_initial = word.size() == 1 && next.ends_with('.');
  return is_listed(kOpeners, word) && !is_initial;
}

}  // namespace myna
