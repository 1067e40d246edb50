// A page that needs no other file: the transcript, its audio, and page.css and page.js.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "asr/output/fields.h"
#include "asr/output/paragraphs.h"
#include "asr/output/writers.h"
#include "embedded/transcript_page_css.h"
#include "embedded/transcript_page_js.h"
#include "formats/byte_reader.h"
#include "text/utf8.h"

namespace myna {
namespace {

constexpr float kDoubtfulBelow = 0.5F;  // The model thought a word more likely wrong than right.
constexpr int kSpeakerColours = 6;      // In page.css.

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{css}</style>
</head>
<body>
<header>
<h1 dir="auto">{title}</h1>
<p>{hint}<label><input type="checkbox" id="mark" checked> Mark doubtful words</label>{follow}</p>
</header>
<main lang="{language}">
{paragraphs}</main>
)";

// Only a page with audio has these.
constexpr std::string_view kHint = "Click a word to hear it. ";
constexpr std::string_view kFollow = R"(
<label><input type="checkbox" id="follow" checked> Follow the audio</label>)";
constexpr std::string_view kBeforeAudio = R"(<footer>
<audio controls preload="metadata" data-start="{:.3f}" src="data:audio/mpeg;base64,)";
constexpr std::string_view kAfterAudio = R"("></audio>
</footer>
<script type="module">
{}</script>
)";

constexpr std::string_view kTail = "</body>\n</html>\n";

void append_base64(std::string& text, std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    unsigned bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i) bits |= static_cast<unsigned char>(group[i]) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i) text += i <= group.size() ? kDigits[(bits >> (18 - 6 * i)) & 63] : '=';
  }
}

void append_player(std::string& page, const RecordingSummary& summary) {
  page += fmt::format(kBeforeAudio, summary.start);
  const std::string after = fmt::format(kAfterAudio, as_text(embedded::transcript_page_js()));
  page.reserve(page.size() + (summary.mp3.size() + 2) / 3 * 4 + after.size() + kTail.size());
  append_base64(page, summary.mp3);
  page += after;
}

std::string word_html(const Word& word) {
  std::vector<std::string> classes, notes;
  if (const double probability = rounded_score(word.probability); probability < kDoubtfulBelow) {
    classes.emplace_back("doubtful");
    notes.push_back(fmt::format("{}% sure", std::lround(probability * 100)));
  }
  if (word.overlapped) {
    classes.emplace_back("overlapped");
    notes.emplace_back("Said while another speaker talks");
  }
  const std::string marks =
      classes.empty() ? "" : fmt::format(R"( class="{}" title="{}")", fmt::join(classes, " "), fmt::join(notes, ". "));
  return fmt::format(R"(<span data-start="{:.3f}" data-end="{:.3f}"{}>{}</span>)", rounded_time(word.start),
                     rounded_time(word.end), marks, html_text(trimmed_line(word.text)));
}

std::string words_html(const Segment& segment) {
  const std::vector<Word> whole{{.text = segment.text, .start = segment.start, .end = segment.end, .probability = 1}};
  std::string html;
  bool is_spaced = false;
  for (const Word& word : segment.words.empty() ? whole : segment.words) {
    const std::string line = one_line(word.text);
    is_spaced |= line.starts_with(' ');
    if (trim(line).empty()) continue;
    html.append(is_spaced && !html.empty() ? " " : "").append(word_html(word));
    is_spaced = line.ends_with(' ');
  }
  switch (segment.mismatch) {
    case Mismatch::not_said: return fmt::format(R"(<del title="Not said">{}</del>)", html);
    case Mismatch::not_in_text: return fmt::format(R"(<ins title="Said, but not in the text">[{}]</ins>)", html);
    case Mismatch::none: break;
  }
  return html;
}

class HtmlWriter : public TranscriptWriter {
 public:
  explicit HtmlWriter(const OutputOptions& options) : title_(options.name.empty() ? "Transcript" : options.name) {}

  void add(const Segment& segment) override {
    for (const Segment& part : cutter_.add(segment)) {
      if (part.starts_paragraph) start_paragraph(part);
      const std::string line = one_line(part.text);
      paragraphs_.append(needs_space_ || line.starts_with(' ') ? " " : "").append(words_html(part));
      needs_space_ = line.ends_with(' ');
      starts_turn_ = part.ends_turn;
    }
  }

  void finish(const RecordingSummary& summary) override {
    paragraphs_ += paragraphs_.empty() ? "<p lang=\"en\">No speech was found.</p>\n" : "</p></section>\n";
    const bool has_audio = !summary.mp3.empty();
    std::string page =
        fmt::format(kHead, fmt::arg("title", html_text(one_line(title_))),
                    fmt::arg("css", as_text(embedded::transcript_page_css())), fmt::arg("hint", has_audio ? kHint : ""),
                    fmt::arg("follow", has_audio ? kFollow : ""),
                    fmt::arg("language", summary.translated ? "en" : html_text(one_line(summary.language))),
                    fmt::arg("paragraphs", paragraphs_));
    if (has_audio) append_player(page, summary);
    page += kTail;
    write(std::move(page));
  }

 private:
  void start_paragraph(const Segment& part) {
    if (!paragraphs_.empty()) paragraphs_ += "</p></section>\n";
    paragraphs_ += fmt::format(R"(<section><button data-start="{:.3f}">{}</button><p dir="auto">)", part.start,
                               whole_seconds(part.start));
    if (const std::string label = speaker_label(part.speaker, part.speaker_name); !label.empty()) {
      paragraphs_ +=
          fmt::format(R"(<b data-colour="{}">{}</b>)", part.speaker.value_or(0) % kSpeakerColours, html_text(label));
    } else if (starts_turn_) {
      paragraphs_ += "<b>Next speaker</b>";
    }
  }

  std::string title_;
  ParagraphCutter cutter_;
  std::string paragraphs_;
  bool needs_space_ = false;
  bool starts_turn_ = false;
};

}  // namespace

std::unique_ptr<TranscriptWriter> make_html_writer(const OutputOptions& options) {
  return std::make_unique<HtmlWriter>(options);
}

}  // namespace myna
