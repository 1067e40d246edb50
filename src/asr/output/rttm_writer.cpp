// NIST's Rich Transcription Time Marked format, which scorers of diarization read: a line for each turn.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "asr/output/fields.h"
#include "asr/output/time_order.h"
#include "asr/output/writers.h"

namespace myna {
namespace {

constexpr std::int64_t kLongestPause = 500;  // Within a turn that is made from words, in milliseconds.

// It works out turns from the words, for a recording that turns out to have none of its own.
class RttmWriter : public TranscriptWriter {
 public:
  explicit RttmWriter(const OutputOptions& options) : name_(options.name) {}

  void add(const Segment& segment) override {
    if (segment.mismatch == Mismatch::not_said) return;
    std::optional<std::size_t>& last = last_turns_[speaker_label(segment.speaker, segment.speaker_name)];
    const auto add_speech = [&](double start, double end) {
      if (!last || milliseconds(start) - milliseconds(turns_[*last].end) > kLongestPause) {
        last = turns_.size();
        turns_.push_back({rounded_time(start), end, segment.speaker.value_or(0), segment.speaker_name});
      }
      turns_[*last].end = std::max(turns_[*last].end, end);
    };
    for (const Word& word : segment.words) add_speech(word.start, word.end);
    if (segment.words.empty()) add_speech(segment.start, segment.end);
  }

  void finish(const RecordingSummary& summary) override {
    sort_by_start(turns_);
    write(turns_as_rttm(summary.turns.empty() ? turns_ : summary.turns, name_));
  }

 private:
  std::string name_;
  std::vector<SpeakerTurn> turns_;
  std::map<std::string, std::optional<std::size_t>> last_turns_;  // Each speaker's, as an index.
};

}  // namespace

std::string turns_as_rttm(std::span<const SpeakerTurn> turns, std::string_view name) {
  const std::string stem = trimmed_line(std::filesystem::path(name).stem().string());
  const std::string file = stem.empty() ? "recording" : rttm_field(stem);
  std::string lines;
  for (const SpeakerTurn& turn : turns) {
    const double start = rounded_time(turn.start), length = rounded_time(turn.end) - start;
    if (length <= 0) continue;
    lines += fmt::format("SPEAKER {} 1 {:.3f} {:.3f} <NA> <NA> {} <NA> <NA>\n", file, start, length,
                         rttm_field(speaker_label(turn.speaker, turn.speaker_name)));
  }
  return lines;
}

std::unique_ptr<TranscriptWriter> make_rttm_writer(const OutputOptions& options) {
  return std::make_unique<RttmWriter>(options);
}

}  // namespace myna
