#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "asr/saved/read.h"

// What the readers of the formats share.
namespace myna {

inline constexpr double kLatestTime = 1e8;  // In seconds, which is three years.
inline constexpr int kMaxSpeakers = 1000;
inline constexpr std::size_t kMaxNameBytes = 256;

SavedTranscript read_json_transcript(std::string_view text);
SavedTranscript read_subtitles(std::string_view text);

// Counts what a reader has read, and throws as soon as that is past the limits.
class TranscriptBudget {
 public:
  void add(const Segment& segment);

 private:
  std::size_t segments_ = 0, text_bytes_ = 0;
};

std::optional<int> numbered_speaker(std::string_view label);  // "Speaker 2" gives 1.

// Numbers the segments whose speaker has only a name. "Speaker 2" is that speaker, and is no name. The others get the
// numbers that are left, in order of appearance.
void number_speakers(std::span<Segment> segments);

// Puts a space before a text that has none, unless its script does without.
void part_from_previous(std::string& text);

}  // namespace myna
