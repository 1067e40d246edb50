#include "asr/align/script.h"

#include <algorithm>
#include <map>
#include <span>
#include <string>

#include "asr/output/fields.h"
#include "asr/output/pieces.h"
#include "asr/saved/readers.h"
#include "text/characters.h"
#include "text/lists.h"
#include "text/utf8.h"

namespace myna {
namespace {

struct Line {
  std::string text;
  bool follows_blank = false;
  std::string label;  // Without its colon. The text holds it too.
  std::size_t label_bytes = 0;
};

// A few words that do not start in lower case, such as "Ada", "DR. WATSON" or "Speaker 2".
bool looks_like_name(std::string_view text) {
  constexpr std::size_t kMostWords = 4, kMostCharacters = 40;
  const std::u32string all = code_points(text);
  const bool is_unspaced = std::ranges::any_of(all, characters::is_unspaced);
  if (all.empty() || all.size() > (is_unspaced ? kMostCharacters / 5 : kMostCharacters)) return false;
  const std::vector<std::string> words = split(text, ' ');
  const auto is_lower_case = [](const std::string& word) {
    return word.empty() || characters::is_lower_case(code_points(word).front());
  };
  return characters::is_letter(all.front()) && all.find_first_of(U",;!?\"“，。、") == std::u32string::npos &&
         words.size() <= kMostWords && !is_lower_case(words.front()) && !is_lower_case(words.back());
}

void find_label(Line& line) {
  constexpr std::string_view kWideColon = "：";
  const std::string spaced = line.text + ' ';
  const std::size_t narrow = spaced.find(": "), colon = std::min(narrow, spaced.find(kWideColon));
  if (colon == std::string::npos || !looks_like_name(trim(spaced.substr(0, colon)))) return;
  line.label = trim(spaced.substr(0, colon));
  line.label_bytes = colon + (colon == narrow ? 1 : kWideColon.size());
}

std::vector<Line> labelled_lines(std::string_view text) {
  std::vector<Line> lines;
  TranscriptBudget budget;
  for (bool follows_blank = true; const std::string& raw : lines_in(text)) {
    Line line{trimmed_line(raw), follows_blank};
    follows_blank = line.text.empty();
    if (line.text.empty()) continue;
    budget.add({.text = line.text});
    const bool follows_lone_label = !lines.empty() && lines.back().label_bytes == lines.back().text.size();
    if (line.follows_blank || !follows_lone_label) find_label(line);
    lines.push_back(std::move(line));
  }
  return lines;
}

// Prose has the odd "Note: " and "Chapter 2: " too. So labels count only in a text that has many, and one that ends in
// a number must recur. Myna's own always count.
void keep_speakers_labels(std::span<Line> lines) {
  constexpr int kMostParagraphsForEachLabel = 5;
  std::map<std::string, int> uses;
  for (const Line& line : lines) ++uses[line.label];
  const auto is_myna_label = [](const Line& line) { return numbered_speaker(line.label).has_value(); };
  const auto may_be_speaker = [&](const Line& line) {
    return !line.label.empty() && (uses[line.label] > 1 || !characters::is_ascii_digit(line.label.back()));
  };
  const auto labels = std::ranges::count_if(lines, may_be_speaker);
  const bool has_many =
      labels > 1 && labels * kMostParagraphsForEachLabel >= std::ranges::count_if(lines, &Line::follows_blank);
  const bool is_dialogue = has_many || std::ranges::any_of(lines, is_myna_label);
  for (Line& line : lines) {
    if (!is_myna_label(line) && !(is_dialogue && may_be_speaker(line))) line.label.clear(), line.label_bytes = 0;
  }
}

// How a text's lines were broken, which its widest line shows.
class Layout {
 public:
  explicit Layout(std::span<const Line> lines) : has_blanks_(std::ranges::count_if(lines, &Line::follows_blank) > 1) {
    for (const Line& line : lines) width_ = std::max(width_, count_characters(line.text));
  }

  // The line before is too full for this one's first word.
  bool is_wrapped(const Line& before, const Line& line) const {
    const std::size_t joined = count_characters(before.text + line.text.substr(0, line.text.find(' ')));
    return !line.follows_blank && line.label.empty() && width_ >= kNarrowestWrap && width_ <= kWidestWrap &&
           5 * joined >= 4 * width_;
  }

  // A word processor saves each paragraph as one long line, often with no blank line after it.
  bool starts_paragraph(const Line& line) const { return line.follows_blank || (width_ > kWidestWrap && !has_blanks_); }

 private:
  static constexpr std::size_t kNarrowestWrap = 60, kWidestWrap = 120;  // In characters.

  bool has_blanks_;
  std::size_t width_ = 0;
};

void append_line(Segment& passage, std::string_view text) {
  if (text.empty()) return;
  passage.text.append(characters::is_unspaced(code_points(text).front()) ? "" : " ").append(text);
}

// The text between two line breaks that its writer chose.
std::vector<Segment> passages_of(std::span<const Line> lines) {
  const Layout layout(lines);
  Segment blank;  // A label holds until the next one.
  std::vector<Segment> passages;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const Line& line = lines[i];
    blank.starts_paragraph = layout.starts_paragraph(line) || (!line.label.empty() && line.label != blank.speaker_name);
    if (!line.label.empty()) blank.speaker_name = line.label;
    const bool follows_lone_label = !passages.empty() && passages.back().text.empty() && line.label.empty();
    if (i == 0 || !(follows_lone_label || layout.is_wrapped(lines[i - 1], line))) passages.push_back(blank);
    append_line(passages.back(), trim(std::string_view(line.text).substr(line.label_bytes)));
  }
  number_speakers(passages);
  return passages;
}

}  // namespace

bool Script::has_speakers() const {
  return std::ranges::any_of(segments, [](const Segment& segment) { return segment.speaker.has_value(); });
}

Script read_plain_script(std::string_view text) {
  std::vector<Line> lines = labelled_lines(text);
  keep_speakers_labels(lines);
  Script script;
  for (const Segment& passage : passages_of(lines))
    std::ranges::move(split_into_sentences(passage), std::back_inserter(script.segments));
  return script;
}

}  // namespace myna
