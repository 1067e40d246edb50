#pragma once

#include <memory>
#include <string>
#include <vector>

#include "asr/live_captioner.h"
#include "runtime/audio_feed.h"
#include "runtime/loaded_models.h"
#include "runtime/task.h"

namespace myna {

struct CaptionUpdate {
  LiveUpdate captions;
  std::vector<std::string> warnings;
};

// A live job. Wake the task after adding to `audio`.
Task<CaptionUpdate> start_captioning(Scheduler& scheduler, std::shared_ptr<LoadedWhisper> whisper,
                                     TranscribeOptions options, const LiveOptions& live,
                                     std::shared_ptr<AudioFeed> audio);

}  // namespace myna
