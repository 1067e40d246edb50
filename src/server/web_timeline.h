#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "asr/output/writer.h"

namespace myna {

// What the web page needs of a transcription beyond its text: the waveform, timed words and subtitles. With these the
// browser never has to decode a recording, and exports need no second request.
class WebTimeline {
 public:
  WebTimeline();

  void hear(std::span<const float> samples);  // Mono, at kSpeechRate.
  void add(const Segment& segment);           // With its words.
  void finish();

  // A "myna.timeline" event, as one line of JSON, with all that is new since the last call. `progress` is in seconds.
  // None if there is nothing new.
  std::optional<std::string> take_event(double progress);

 private:
  void end_level();

  RecordingSummary summary_;  // Its end keeps the last subtitle within the recording.
  std::vector<int> levels_;   // The peak of each 20 ms, from 0 to 255.
  float peak_ = 0;            // Of the level that is not complete.
  std::size_t peak_samples_ = 0;
  std::vector<Segment> segments_;
  std::unique_ptr<TranscriptWriter> srt_, vtt_, txt_;
};

}  // namespace myna
