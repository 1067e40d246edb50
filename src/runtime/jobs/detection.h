#pragma once

#include <memory>
#include <vector>

#include "asr/vad/span_finder.h"
#include "runtime/audio_feed.h"
#include "runtime/loaded_models.h"
#include "runtime/task.h"

namespace myna {

struct DetectionUpdate {
  std::vector<SampleSpan> spans;
  double progress = 0;  // Seconds that are heard.
};

// Wake the task after adding to `audio`. An update follows each chunk.
Task<DetectionUpdate> start_detection(Scheduler& scheduler, std::shared_ptr<LoadedVad> vad, const VadOptions& options,
                                      std::shared_ptr<AudioFeed> audio);

}  // namespace myna
