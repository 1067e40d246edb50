#pragma once

#include <memory>
#include <string>
#include <vector>

#include "asr/options.h"
#include "asr/transcript.h"
#include "runtime/audio_feed.h"
#include "runtime/runtime.h"
#include "runtime/task.h"

namespace myna {

struct TranscriptionUpdate {
  std::vector<Segment> segments;
  double progress = 0;   // Seconds that are transcribed.
  std::string language;  // Empty until it is known.
  float language_probability = 0;
  std::vector<std::string> warnings;
};

// Wake the task after adding to `audio`. An update follows whenever some has been taken.
Task<TranscriptionUpdate> start_transcription(Scheduler& scheduler, std::shared_ptr<LoadedWhisper> whisper,
                                              TranscribeOptions options, std::shared_ptr<AudioFeed> audio);

}  // namespace myna
