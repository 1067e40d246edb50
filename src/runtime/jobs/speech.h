#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/runtime.h"
#include "runtime/task.h"
#include "tts/synthesizer.h"

namespace myna {

// It rests while its output is untaken.
Task<SpeechOutput> start_speech(Scheduler& scheduler, std::shared_ptr<LoadedSpeechModel> model, SpeechOptions options,
                                std::string text);

// One result. `clip` is at the model's rate.
Task<ClonedVoice> start_cloning(Scheduler& scheduler, std::shared_ptr<LoadedSpeechModel> model, std::vector<float> clip,
                                std::string transcript);

}  // namespace myna
