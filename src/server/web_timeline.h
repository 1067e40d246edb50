#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "asr/output/writer.h"

namespace myna {

// What the web page needs while a recording is transcribed: the progress, the waveform and the timed words. With these
// the browser never has to decode the recording.
class WebTimeline {
 public:
  void hear(std::span<const float> samples);  // Mono, at kSpeechRate.

  // A "myna.timeline" event, as one line of JSON. It has the levels that were heard since the last call, and the new
  // segments as a transcript in verbose_json. `progress` is in seconds.
  std::string take_event(std::span<const Segment> segments, const RecordingSummary& summary, double progress);

 private:
  std::vector<int> levels_;  // The peak of each 20 ms, from 0 to 255.
  float peak_ = 0;           // Of the level that is not complete.
  std::size_t peak_samples_ = 0;
};

}  // namespace myna
