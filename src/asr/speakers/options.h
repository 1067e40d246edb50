#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

// How many speakers a recording has.
struct SpeakerCount {
  static constexpr int kMost = 64;

  int least = 1;
  int most = kMost;
};

std::optional<SpeakerCount> parse_speaker_count(std::string_view text);  // "auto", "3" or "2-5".

// A voice to recognise. Several may have the same name.
struct KnownSpeaker {
  static constexpr int kLongestSeconds = 60;  // More adds nothing, and is not read.

  std::string name;
  std::vector<float> samples;  // Mono, at kSpeechRate. Of several voices in them, the one that speaks most counts.
};

struct DiarizeOptions {
  SpeakerCount count;
  std::vector<KnownSpeaker> known;
  double start_time = 0;  // Where in the recording the first sample lies, in seconds.
};

}  // namespace myna
