// A page that needs no other file: the transcript, its audio, and page.css and page.js.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "asr/output/fields.h"
#include "asr/output/writers.h"
#include "embedded/transcript_page_css.h"
#include "embedded/transcript_page_js.h"
#include "formats/byte_reader.h"

namespace myna {
namespace {

constexpr float kDoubtfulBelow = 0.5F;   // The model thought a word more likely wrong than right.
constexpr double kParagraphPause = 1.5;  // Seconds.
constexpr double kLongParagraph = 30;    // After this many seconds, the end of a sentence ends a paragraph.
constexpr double kLongestParagraph = 90;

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
<p>Click a word to hear it. <label><input type="checkbox" id="mark" checked> Mark doubtful words</label>
<label><input type="checkbox" id="follow" checked> Follow the audio</label></p>
</header>
<main lang="{language}">
{paragraphs}</main>
<footer>
<audio controls preload="metadata" data-start="{start:.3f}" src="data:audio/mpeg;base64,)";

constexpr std::string_view kTail = R"("></audio>
</footer>
<script type="module">
{}</script>
</body>
</html>
)";

void append_base64(std::string& text, std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    unsigned bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i) bits |= static_cast<unsigned char>(group[i]) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i) text += i <= group.size() ? kDigits[(bits >> (18 - 6 * i)) & 63] : '=';
  }
}

std::string word_html(const Word& word) {
  const std::string doubt = word.probability < kDoubtfulBelow ? fmt::format(R"( class="doubtful" title="{}% sure")",
                                                                            std::lround(word.probability * 100))
                                                              : "";
  return fmt::format(R"({}<span data-start="{:.3f}" data-end="{:.3f}"{}>{}</span>)",
                     one_line(word.text).starts_with(' ') ? " " : "", word.start, word.end, doubt,
                     html_text(trimmed_line(word.text)));
}

class HtmlWriter : public TranscriptWriter {
 public:
  explicit HtmlWriter(const OutputOptions& options) : title_(options.name.empty() ? "Transcript" : options.name) {}

  void add(const Segment& segment) override {
    if (starts_paragraph(segment)) start_paragraph(segment);
    for (const Word& word : segment.words) paragraphs_ += word_html(word);
    if (segment.words.empty()) {
      paragraphs_ += word_html({.text = segment.text, .start = segment.start, .end = segment.end, .probability = 1});
    }
    previous_ = segment;
  }

  void finish(const RecordingSummary& summary) override {
    paragraphs_ += previous_ ? "</p></section>\n" : "<p lang=\"en\">No speech was found.</p>\n";
    std::string page = fmt::format(kHead, fmt::arg("title", html_text(one_line(title_))),
                                   fmt::arg("css", as_text(embedded::transcript_page_css())),
                                   fmt::arg("language", summary.translated ? "en" : html_text(summary.language)),
                                   fmt::arg("paragraphs", paragraphs_), fmt::arg("start", summary.start));
    const std::string tail = fmt::format(kTail, as_text(embedded::transcript_page_js()));
    page.reserve(page.size() + (summary.mp3.size() + 2) / 3 * 4 + tail.size());
    append_base64(page, summary.mp3);
    page += tail;
    write(std::move(page));
  }

 private:
  bool starts_paragraph(const Segment& segment) const {
    if (!previous_ || previous_->ends_turn || segment.speaker != previous_->speaker) return true;
    const std::vector<Piece> pieces = split_into_pieces(*previous_, CueLayout().max_line_width);
    const bool after_sentence = !pieces.empty() && pieces.back().boundary == Boundary::sentence;
    return segment.start - previous_->end >= kParagraphPause ||
           segment.start - paragraph_start_ >= (after_sentence ? kLongParagraph : kLongestParagraph);
  }

  void start_paragraph(const Segment& segment) {
    if (previous_) paragraphs_ += "</p></section>\n";
    paragraph_start_ = segment.start;
    const std::string time = clock_time(segment.start, '.');
    paragraphs_ += fmt::format(R"(<section><button data-start="{:.3f}">{}</button><p dir="auto">)", segment.start,
                               time.substr(0, time.find('.')));
    if (segment.speaker) {
      paragraphs_ += fmt::format(R"(<b data-channel="{}">{}</b>)", *segment.speaker, speaker_name(*segment.speaker));
    } else if (previous_ && previous_->ends_turn) {
      paragraphs_ += "<b>Next speaker</b>";
    }
  }

  std::string title_;
  std::string paragraphs_;
  std::optional<Segment> previous_;
  double paragraph_start_ = 0;
};

}  // namespace

std::unique_ptr<TranscriptWriter> make_html_writer(const OutputOptions& options) {
  return std::make_unique<HtmlWriter>(options);
}

}  // namespace myna
