#pragma once

#include <memory>
#include <vector>

#include "asr/transcript.h"
#include "runtime/audio_task.h"
#include "runtime/speaker_request.h"

namespace myna {

struct LoadedDiarizer;

struct DiarizationUpdate {
  std::vector<SpeakerTurn> turns;  // All come in the last update, in order of their starts.
  double progress = 0;             // Seconds of audio that have been heard.
};

AudioTask<DiarizationUpdate> start_diarization(Scheduler& scheduler, std::shared_ptr<LoadedDiarizer> diarizer,
                                               AudioInput audio, const SpeakerRequest& request);

}  // namespace myna
