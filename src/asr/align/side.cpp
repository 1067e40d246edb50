#include "asr/align/side.h"

#include <algorithm>
#include <string>
#include <utility>

#include "asr/output/pieces.h"
#include "asr/timing/word_splitter.h"
#include "text/characters.h"
#include "text/utf8.h"

namespace myna {
namespace {

// A word with nothing to say, such as "♪", still needs a letter. The sides' differ, so that they never pair.
constexpr std::u32string_view kWrittenSign = U"\1", kHeardSign = U"\2";

// Each character is a token to the splitter, with the white space before it as one plain space.
std::vector<std::string> words_in(std::string_view text) {
  std::vector<std::string> tokens, spellings;
  std::string space;
  for (const char32_t character : code_points(text)) {
    if (characters::is_space(character)) {
      space += to_utf8(character);
      continue;
    }
    tokens.emplace_back(space.empty() ? "" : " ").append(to_utf8(character));
    spellings.push_back(std::exchange(space, {}) + to_utf8(character));
  }
  std::vector<std::string> words;
  for (const WordTokens& word : split_words(tokens)) {
    words.emplace_back();
    for (int token = word.begin; token < word.end; ++token) words.back() += spellings[token];
  }
  if (!words.empty()) words.back() += space;
  return words;
}

Break break_after(std::string_view word) {
  if (ends_sentence(word)) return Break::sentence;
  const std::u32string text = code_points(trim(word));
  return text.empty() || characters::is_alphanumeric(text.back()) || text.back() == U'.' ? Break::word : Break::clause;
}

Break break_in_speech(const Word& before, const Word& after) {
  constexpr double kClausePause = 0.25, kSentencePause = 0.6, kParagraphPause = 1.5;  // In seconds.
  const double pause = after.start - before.end;
  if (pause >= kParagraphPause) return Break::paragraph;
  if (pause >= kSentencePause) return Break::sentence;
  return std::max(break_after(before.text), pause >= kClausePause ? Break::clause : Break::word);
}

// Follows a segment's brackets. What they hold is often a note, such as "[music]" or "(laughs)".
class Brackets {
 public:
  bool hold(std::string_view word) {
    const auto count = [&](std::u32string_view marks) {
      return std::ranges::count_if(code_points(word),
                                   [&](char32_t c) { return marks.find(c) != std::u32string_view::npos; });
    };
    const std::ptrdiff_t within = depth_ + count(U"[({（【");
    depth_ = std::max<std::ptrdiff_t>(0, within - count(U"])}）】"));
    return within > 0;
  }

 private:
  std::ptrdiff_t depth_ = 0;
};

}  // namespace

Side Side::of_script(std::span<const Segment> segments) {
  Side side;
  for (const Segment& segment : segments) {
    Brackets brackets;
    Break least = segment.starts_paragraph ? Break::paragraph : Break::clause;
    for (std::string& text : words_in(segment.text)) {
      const std::u32string letters = letters_of(text);
      const Break before = side.words.empty() ? least : std::max(least, break_after(side.words.back().text));
      const bool is_aside = brackets.hold(text) || letters.empty();
      side.wording.add(letters.empty() ? kWrittenSign : letters, before, is_aside ? 0 : 1);
      side.words.push_back({std::move(text)});
      side.segments.push_back(&segment);
      least = Break::word;
    }
  }
  return side;
}

Side Side::of_heard(std::span<const Segment> segments) {
  Side side;
  for (const Segment& segment : segments) {
    for (Break least = Break::clause; const Word& word : segment.words) {
      const std::u32string letters = letters_of(word.text);
      const Break before = side.words.empty() ? least : std::max(least, break_in_speech(side.words.back(), word));
      side.wording.add(letters.empty() ? kHeardSign : letters, before, word.probability);
      side.words.push_back(word);
      side.segments.push_back(&segment);
      least = Break::word;
    }
  }
  return side;
}

}  // namespace myna
