// The formats with an entry for each cue.
#include <fmt/format.h>

#include <limits>

#include "asr/output/cues.h"
#include "asr/output/fields.h"
#include "asr/output/writers.h"

namespace myna {
namespace {

std::string time_range(const Cue& cue, char decimal_mark) {
  return clock_time(cue.start, decimal_mark) + " --> " + clock_time(cue.end, decimal_mark);
}

std::string labelled_text(const Cue& cue) { return label_prefix(cue.speaker) + cue.text; }

std::string original_entry(const Cue& cue, char decimal_mark) {
  const std::string& settings = cue.source->settings;
  return fmt::format("{}{}{}\n{}\n\n", time_range(cue, decimal_mark), settings.empty() ? "" : " ", settings,
                     cue.source->lines);
}

std::string srt_entry(const Cue& cue, int number) {
  if (cue.source != nullptr && !cue.source->is_vtt) return fmt::format("{}\n{}", number, original_entry(cue, ','));
  return fmt::format("{}\n{}\n{}\n\n", number, time_range(cue, ','), srt_text(labelled_text(cue)));
}

std::string vtt_entry(const Cue& cue, int /*number*/) {
  if (cue.source != nullptr && cue.source->is_vtt) return original_entry(cue, '.');
  const std::string voice = cue.speaker.empty() ? "" : fmt::format("<v {}>", vtt_text(cue.speaker));
  return fmt::format("{}\n{}{}\n\n", time_range(cue, '.'), voice, vtt_text(cue.text));
}

std::string lrc_entry(const Cue& cue, int /*number*/) {
  return fmt::format("[{}]{}\n", lyrics_time(cue.start), lrc_text(one_line(labelled_text(cue))));
}

std::string ass_entry(const Cue& cue, int /*number*/) {
  return fmt::format("Dialogue: 0,{},{},Default,{},0,0,0,,{}\n", ass_time(cue.start), ass_time(cue.end),
                     ass_field(cue.speaker), ass_text(labelled_text(cue)));
}

std::string ttml_entry(const Cue& cue, int /*number*/) {
  return fmt::format("      <p begin=\"{}\" end=\"{}\">{}</p>\n", clock_time(cue.start, '.'), clock_time(cue.end, '.'),
                     ttml_text(labelled_text(cue)));
}

// The segment as one cue with its own lines. Subtitles that were timed again neither lose nor gain a cue.
std::vector<Cue> kept_cue(const Segment& segment) {
  const std::string text = trimmed_lines(segment.text);
  if (text.empty() || segment.mismatch == Mismatch::not_in_text) return {};
  const std::string speaker = speaker_label(segment.speaker, segment.speaker_name);
  const bool is_unchanged = segment.source && segment.source->text == text && segment.source->speaker == speaker;
  return {{segment.start, segment.end, text, speaker, is_unchanged ? segment.source.get() : nullptr}};
}

// Both styles are white text with a black outline, at the bottom of the picture.
constexpr std::string_view kAssHeader =
    "[Script Info]\nScriptType: v4.00+\nPlayResX: 1920\nPlayResY: 1080\nWrapStyle: 0\nScaledBorderAndShadow: yes\n\n"
    "[V4+ Styles]\n"
    "Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, Bold, Italic, "
    "Underline, StrikeOut, ScaleX, ScaleY, Spacing, Angle, BorderStyle, Outline, Shadow, Alignment, MarginL, MarginR, "
    "MarginV, Encoding\n"
    "Style: Default,Arial,60,&H00FFFFFF,&H00FFFFFF,&H00000000,&H00000000,0,0,0,0,100,100,0,0,1,3,0,2,96,96,54,1\n\n"
    "[Events]\nFormat: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n";

constexpr std::string_view kTtmlDocument = R"(<?xml version="1.0" encoding="UTF-8"?>
<tt xmlns="http://www.w3.org/ns/ttml" xmlns:tts="http://www.w3.org/ns/ttml#styling" xml:lang="{}">
  <head>
    <styling>
      <style xml:id="plain" tts:color="white" tts:textOutline="black 5%" tts:fontFamily="proportionalSansSerif"
             tts:fontSize="80%" tts:textAlign="center"/>
    </styling>
    <layout>
      <region xml:id="bottom" tts:origin="5% 5%" tts:extent="90% 90%" tts:displayAlign="after"/>
    </layout>
  </head>
  <body region="bottom" style="plain">
    <div>
{}    </div>
  </body>
</tt>
)";

constexpr int kMilliseconds = 1000, kCentiseconds = 100;  // In a second.

class SubtitleWriter : public TranscriptWriter {
 public:
  using MakeEntry = std::string (*)(const Cue& cue, int number);

  SubtitleWriter(const OutputOptions& options, int ticks_per_second, std::string_view header, MakeEntry entry)
      : cutter_(options.cues, ticks_per_second), keeps_cues_(options.keeps_cues), entry_(entry) {
    write(std::string(header));
  }

  void add(const Segment& segment) override { write_entries(keeps_cues_ ? kept_cue(segment) : cutter_.add(segment)); }

  void finish(const RecordingSummary& summary) override {
    const double end = rounded_time(summary.end);
    write_entries(cutter_.finish(end > 0 ? end : std::numeric_limits<double>::infinity()));
  }

 private:
  void write_entries(const std::vector<Cue>& cues) {
    for (const Cue& cue : cues) write(entry_(cue, ++count_));
  }

  CueCutter cutter_;
  bool keeps_cues_;
  MakeEntry entry_;
  int count_ = 0;
};

// The root element names the text's language, which is known only at the end, so nothing is written before then.
class TtmlWriter : public TranscriptWriter {
 public:
  explicit TtmlWriter(const OutputOptions& options) : paragraphs_(options, kMilliseconds, "", ttml_entry) {}

  void add(const Segment& segment) override { paragraphs_.add(segment); }

  void finish(const RecordingSummary& summary) override {
    paragraphs_.finish(summary);
    write(fmt::format(kTtmlDocument, summary.translated ? "en" : html_text(one_line(summary.language)),
                      paragraphs_.take()));
  }

 private:
  SubtitleWriter paragraphs_;
};

}  // namespace

std::unique_ptr<TranscriptWriter> make_srt_writer(const OutputOptions& options) {
  return std::make_unique<SubtitleWriter>(options, kMilliseconds, "", srt_entry);
}

std::unique_ptr<TranscriptWriter> make_vtt_writer(const OutputOptions& options) {
  return std::make_unique<SubtitleWriter>(options, kMilliseconds, "WEBVTT\n\n", vtt_entry);
}

std::unique_ptr<TranscriptWriter> make_ass_writer(const OutputOptions& options) {
  return std::make_unique<SubtitleWriter>(options, kCentiseconds, kAssHeader, ass_entry);
}

std::unique_ptr<TranscriptWriter> make_ttml_writer(const OutputOptions& options) {
  return std::make_unique<TtmlWriter>(options);
}

std::unique_ptr<TranscriptWriter> make_lrc_writer(const OutputOptions& options) {
  OutputOptions in_one_line = options;
  in_one_line.cues.max_lines = 1;
  return std::make_unique<SubtitleWriter>(in_one_line, kCentiseconds, "", lrc_entry);
}

}  // namespace myna
