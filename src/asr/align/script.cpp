#include "asr/align/script.h"

#include <algorithm>
#include <span>
#include <string>

#include "asr/align/labels.h"
#include "asr/align/timestamps.h"
#include "asr/output/fields.h"
#include "asr/output/pieces.h"
#include "asr/saved/readers.h"
#include "text/characters.h"
#include "text/utf8.h"

namespace myna {
namespace {

std::vector<ScriptLine> lines_of(std::string_view text) {
  require_short_text(text.size());
  std::vector<ScriptLine> lines;
  TranscriptBudget budget;
  for (bool follows_blank = true; const std::string& raw : without_timestamps(lines_in(text))) {
    ScriptLine line{trimmed_line(raw), follows_blank};
    follows_blank = line.text.empty();
    if (line.text.empty()) continue;
    budget.add({.text = line.text});
    lines.push_back(std::move(line));
  }
  return lines;
}

// How a text's lines were broken, which its widest line shows.
class Layout {
 public:
  explicit Layout(std::span<const ScriptLine> lines)
      : has_blanks_(std::ranges::count_if(lines, &ScriptLine::follows_blank) > 1) {
    for (const ScriptLine& line : lines) width_ = std::max(width_, count_characters(line.text));
  }

  bool is_wrapped(const ScriptLine& before, const ScriptLine& line) const {
    const std::size_t joined = count_characters(before.text + line.text.substr(0, line.text.find(' ')));
    return !line.follows_blank && width_ >= kNarrowestWrap && width_ <= kWidestWrap && 5 * joined >= 4 * width_;
  }

  // A word processor saves each paragraph as one long line, often with no blank line after it.
  bool starts_paragraph(const ScriptLine& line) const {
    return line.follows_blank || (width_ > kWidestWrap && !has_blanks_);
  }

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
std::vector<Segment> passages_of(std::span<const ScriptLine> lines, const Layout& layout) {
  Segment blank;  // A label holds until the next one.
  std::vector<Segment> passages;
  for (const ScriptLine& line : lines) {
    blank.starts_paragraph = layout.starts_paragraph(line) || (!line.label.empty() && line.label != blank.speaker_name);
    if (!line.label.empty()) blank.speaker_name = line.label;
    const bool continues = !passages.empty() && line.label.empty() && (line.is_wrapped || passages.back().text.empty());
    if (!continues) passages.push_back(blank);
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
  std::vector<ScriptLine> lines = lines_of(text);
  const Layout layout(lines);
  for (std::size_t i = 1; i < lines.size(); ++i) lines[i].is_wrapped = layout.is_wrapped(lines[i - 1], lines[i]);
  find_labels(lines);
  Script script;
  for (const Segment& passage : passages_of(lines, layout))
    std::ranges::move(split_into_sentences(passage), std::back_inserter(script.segments));
  return script;
}

}  // namespace myna
