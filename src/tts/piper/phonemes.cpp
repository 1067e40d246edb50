#include "tts/piper/phonemes.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "text/characters.h"
#include "text/tokenizer/normalizer.h"
#include "text/utf8.h"
#include "tts/phonemes/espeak.h"
#include "tts/phonemes/phrases.h"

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

}  // namespace

std::vector<std::u32string> phrases_of(const std::string& espeak_voice, std::string_view text) {
  const std::vector<espeak::Clause> clauses = espeak::pronounce(espeak_voice, text);
  std::vector<std::u32string> phrases;
  std::u32string sentence;
  for (const espeak::Clause& clause : clauses) {
    Ending ending = ending_of(clause.text);
    const bool last = &clause == &clauses.back();
    if (last && ending.marks.empty()) ending = kBareStop;
    sentence.append(decomposed(clause.ipa)).append(ending.written);
    if (!ending.ends_sentence && !last) continue;
    add_phrases(sentence, kMaxPhrasePhonemes, phrases);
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
