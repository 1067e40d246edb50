#pragma once

#include <memory>
#include <vector>

#include "asr/live_captioner.h"
#include "runtime/loaded_models.h"
#include "runtime/speaker_request.h"
#include "runtime/task.h"

namespace myna {

// Chunks of live sound: mono, at kSpeechRate. Closing it ends the stream.
using SampleFeed = Channel<std::vector<float>>;

// A live job. Wake the task after adding to `audio`.
Task<LiveUpdate> start_captioning(Scheduler& scheduler, std::shared_ptr<LoadedRecognizer> model,
                                  TranscribeOptions options, const LiveOptions& live, const SpeakerRequest& speakers,
                                  std::shared_ptr<SampleFeed> audio);

}  // namespace myna
