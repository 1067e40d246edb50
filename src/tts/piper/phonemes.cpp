#include "tts/piper/phonemes.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "text/characters.h"
#include "text/tokenizer/normalizer.h"
#include "text/utf8.h"
#include "tts/piper/espeak.h"

namespace myna::piper {
namespace {

using characters::is_alphanumeric;

constexpr std::size_t kNowhere = std::u32string_view::npos;

// How a clause ends. Voices were trained on what Piper writes there, which for some marks is nothing.
struct Ending {
  std::u32string_view marks;
  std::u32string_view written;
  bool ends_sentence = false;
};

constexpr Ending kEllipsis{U"…", U""};
constexpr Ending kBareStop{U"。！？।॥", U"", true};
constexpr Ending kNoMark{U"", U" "};
constexpr auto kEndings = std::to_array<Ending>({
    {U".۔", U".", true},
    {U"?؟", U"?", true},
    {U"!", U"!", true},
    {U",،", U", "},
    {U":", U": "},
    {U";؛–—", U"; "},
    kEllipsis,
    kBareStop,
});

// espeak-ng 1.52 and older do not tell, so this finds the first mark after the last word.
Ending ending_of(std::u32string_view clause) {
  std::u32string_view tail(std::ranges::find_if(clause | std::views::reverse, is_alphanumeric).base(), clause.end());
  const bool blank_line = std::ranges::count(tail, U'\n') > 1;
  for (; !tail.empty(); tail.remove_prefix(1)) {
    const bool abbreviation = tail.starts_with(U'.') && tail.find_first_of(U",:;?!") == 1;  // As in "etc., and".
    const char32_t mark = tail.starts_with(U"...") ? U'…' : tail.front();
    for (const Ending& ending : kEndings) {
      if (abbreviation || ending.marks.find(mark) == kNowhere) continue;
      return {ending.marks, ending.written, ending.ends_sentence || blank_line};
    }
  }
  return blank_line ? kBareStop : kNoMark;
}

std::u32string decomposed(std::string_view ipa) { return code_points(Normalizer{.form = UnicodeForm::nfd}(ipa)); }

// espeak-ng marks a foreign word's language, as in "(en)wˈiːkɛnd(fr)".
std::u32string without_language_marks(std::u32string_view ipa) {
  std::u32string kept;
  bool inside = false;
  for (const char32_t character : ipa) {
    if (character == U'(') inside = true;
    if (!inside) kept += character;
    if (character == U')') inside = false;
  }
  return kept;
}

// Parts are about equally long, and end after a clause if one ends near there, or else after a word.
std::size_t first_part_length(std::u32string_view sentence) {
  if (sentence.size() <= kMaxPhrasePhonemes) return sentence.size();
  const std::u32string_view most = sentence.substr(0, std::min(kMaxPhrasePhonemes, sentence.size() * 2 / 3));
  for (const std::u32string_view breaks : {U",:;", U" "}) {
    const std::size_t last = most.find_last_of(breaks);
    if (last != kNowhere && last >= most.size() / 3) return last + 1;
  }
  return most.size();
}

void add_sentence(std::u32string_view sentence, std::vector<std::u32string>& phrases) {
  while (std::ranges::any_of(sentence, is_alphanumeric)) {
    const std::size_t length = first_part_length(sentence);
    phrases.emplace_back(sentence.substr(0, length));
    sentence.remove_prefix(length);
  }
}

}  // namespace

std::vector<std::u32string> phrases_of(const std::string& espeak_voice, std::string_view text) {
  const std::vector<Clause> clauses = pronounce(espeak_voice, text);
  std::vector<std::u32string> phrases;
  std::u32string sentence;
  for (const Clause& clause : clauses) {
    Ending ending = ending_of(clause.text);
    const bool last = &clause == &clauses.back();
    if (last && ending.marks.empty()) ending = kBareStop;
    sentence.append(without_language_marks(decomposed(clause.ipa))).append(ending.written);
    if (!ending.ends_sentence && !last) continue;
    add_sentence(sentence, phrases);
    sentence.clear();
  }
  return phrases;
}

std::vector<int> phoneme_ids(const SymbolIds& symbols, std::u32string_view phonemes,
                             const std::function<void(char32_t)>& on_missing) {
  std::vector<int> ids;
  const auto add = [&](std::u32string_view symbol) {
    const std::vector<int>& own = symbols.find(symbol)->second;
    ids.insert(ids.end(), own.begin(), own.end());
  };
  add(U"^");
  add(U"_");
  while (!phonemes.empty()) {
    std::u32string_view longest = phonemes.substr(0, kMaxSymbolSize);
    while (longest.size() > 1 && !symbols.contains(longest)) longest.remove_suffix(1);
    phonemes.remove_prefix(longest.size());
    if (!symbols.contains(longest)) {
      on_missing(longest.front());
      continue;
    }
    add(longest);
    add(U"_");
  }
  add(U"$");
  return ids;
}

}  // namespace myna::piper
