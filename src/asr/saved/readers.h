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

// These throw past the limits.
void require_short_text(std::size_t bytes);
void require_short_name(std::string_view name);

// Counts what a reader has read, and throws as soon as that is past the limits.
class TranscriptBudget {
 public:
  void add(const Segment& segment);

 private:
  std::size_t segments_ = 0, text_bytes_ = 0;
};

std::optional<int> numbered_speaker(std::string_view label);  // "Speaker 2" gives 1.

// Whether a label is one that programs give to a voice, such as "Speaker 2" or "SPEAKER_00", and so never prose.
bool is_anonymous_label(std::string_view label);

// What stands before a colon, without the marks round it: "Ada" of "[Ada]" and of ">> Ada".
std::string_view name_in_label(std::string_view label);

// Numbers the segments whose speaker has only a name. "Speaker 2" is that speaker, and is no name. The others get the
// numbers that are left, in order of appearance.
void number_speakers(std::span<Segment> segments);

// Puts a space before a text that has none, unless its script does without.
void part_from_previous(std::string& text);

}  // namespace myna
