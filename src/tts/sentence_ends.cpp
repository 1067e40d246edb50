#include "tts/sentence_ends.h"

#include <algorithm>
#include <string>

#include "core/ascii.h"
#include "text/characters.h"
#include "text/utf8.h"

namespace myna {
namespace {

using namespace characters;

constexpr std::u32string_view kSentenceMarks = U"!?。！？｡؟।॥։።";
constexpr std::u32string_view kClauseMarks = U",;:—–，、；：،؛";
constexpr std::u32string_view kClosers = U"\"')]}’”»）」』】》";
constexpr std::u32string_view kEmphasis = U"*_`~";

// A name follows a title, so its capital says nothing.
constexpr std::string_view kTitles =
    " capt col dr fr gen gov hon lt messrs mlle mme mr mrs ms mt prof rev sen sgt sr sra st ";
constexpr std::string_view kLeadIns = " bzw ca cf e.g i.e viz vs z.b ";
constexpr std::string_view kAbbreviations =
    " al approx apr assoc aug ave blvd ch co corp dec dept ed eq esp est etc feb fig figs ft govt inc incl jan jr jul"
    " jun ltd mar nov oct oz ph.d pp rd sec sep sept univ usw vol vols ";
constexpr std::size_t kLongestUnknownAbbreviation = 4;

bool among(std::u32string_view marks, char32_t character) { return marks.find(character) != std::string_view::npos; }

bool is_listed(std::string_view list, std::u32string_view word) {
  return list.find(' ' + lower_case(to_utf8(word)) + ' ') != std::string_view::npos;
}

bool may_trail(char32_t character) {
  return among(kClosers, character) || among(kEmphasis, character) || is_picture(character) || is_invisible(character);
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
  const bool is_initial = word.size() == 1 && !is_lower_case(word[0]) && word != U"I";
  if (is_initial || is_listed(kLeadIns, word)) return Ending::none;
  if (is_listed(kTitles, word)) return is_lower_case(word[0]) ? Ending::possible : Ending::none;
  if (among(word, '.') || is_listed(kAbbreviations, word)) return Ending::possible;
  return word.size() <= kLongestUnknownAbbreviation ? Ending::likely : Ending::certain;
}

std::u32string_view without_last_colours(std::u32string_view text) {
  while (!text.empty()) {
    const std::size_t start = open_colour_code(text.substr(0, text.size() - 1));
    if (start == std::string_view::npos) break;
    text = text.substr(0, start);
  }
  return text;
}

}  // namespace

std::size_t open_colour_code(std::u32string_view text) {
  constexpr std::u32string_view kStart = U"\033[";
  text.remove_suffix(tail_of(text, [](char32_t c) { return among(U"0123456789;", c); }).size());
  return text.ends_with(kStart) ? text.size() - kStart.size() : std::string_view::npos;
}

Ending ending_of(std::u32string_view text) {
  text = without_last_colours(text);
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

}  // namespace myna
