// The formats with an entry for each cue.
#include <fmt/format.h>

#include "asr/output/cues.h"
#include "asr/output/fields.h"
#include "asr/output/writers.h"

namespace myna {
namespace {

std::string time_range(const Cue& cue, char decimal_mark) {
  return clock_time(cue.start, decimal_mark) + " --> " + clock_time(cue.end, decimal_mark);
}

std::string srt_entry(const Cue& cue, int number) {
  return fmt::format("{}\n{}\n{}{}\n\n", number, time_range(cue, ','), cue_label(cue.channel), srt_text(cue.text));
}

std::string vtt_entry(const Cue& cue, int /*number*/) {
  const std::string voice = cue.channel ? fmt::format("<v {}>", speaker_name(*cue.channel)) : "";
  return fmt::format("{}\n{}{}\n\n", time_range(cue, '.'), voice, vtt_text(cue.text));
}

std::string lrc_entry(const Cue& cue, int /*number*/) {
  return fmt::format("[{}]{}{}\n", lyrics_time(cue.start), cue_label(cue.channel), lrc_text(cue.text));
}

class SubtitleWriter : public TranscriptWriter {
 public:
  using MakeEntry = std::string (*)(const Cue& cue, int number);

  SubtitleWriter(const CueLayout& layout, std::string header, MakeEntry entry) : cutter_(layout), entry_(entry) {
    write(std::move(header));
  }

  void add(const Segment& segment) override { write_entries(cutter_.add(segment)); }
  void finish(const RecordingSummary& /*summary*/) override { write_entries(cutter_.finish()); }

 private:
  void write_entries(const std::vector<Cue>& cues) {
    for (const Cue& cue : cues) write(entry_(cue, ++count_));
  }

  CueCutter cutter_;
  MakeEntry entry_;
  int count_ = 0;
};

}  // namespace

std::unique_ptr<TranscriptWriter> make_srt_writer(const OutputOptions& options) {
  return std::make_unique<SubtitleWriter>(options.cues, "", srt_entry);
}

std::unique_ptr<TranscriptWriter> make_vtt_writer(const OutputOptions& options) {
  return std::make_unique<SubtitleWriter>(options.cues, "WEBVTT\n\n", vtt_entry);
}

std::unique_ptr<TranscriptWriter> make_lrc_writer(const OutputOptions& options) {
  const CueLayout one_line{.max_line_width = options.cues.max_line_width, .max_lines = 1};
  return std::make_unique<SubtitleWriter>(one_line, "", lrc_entry);
}

}  // namespace myna
