#pragma once

#include <memory>
#include <vector>

#include "asr/options.h"
#include "runtime/audio_task.h"

namespace myna {

struct LoadedVad;

// In seconds from the recording's start.
struct SpeechSpan {
  double start = 0;
  double end = 0;
};

struct DetectionUpdate {
  std::vector<SpeechSpan> spans;
  double progress = 0;  // Seconds of audio that have been searched.
};

AudioTask<DetectionUpdate> start_detection(Scheduler& scheduler, std::shared_ptr<LoadedVad> vad, AudioInput audio,
                                           const VadOptions& options);

}  // namespace myna
