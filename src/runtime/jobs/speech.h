#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/runtime.h"
#include "runtime/task.h"
#include "tts/synthesizer.h"

namespace myna {

struct VoiceSample {
  std::vector<float> clip;  // At the model's rate.
  std::string transcript;   // May be empty.
};

// It rests while its output is untaken. A `sample` is cloned first, and takes the place of the options' voice.
Task<SpeechOutput> start_speech(Scheduler& scheduler, std::shared_ptr<LoadedSpeechModel> model, SpeechOptions options,
                                std::string text, std::optional<VoiceSample> sample = {});

// One result. `clip` is at the model's rate.
Task<ClonedVoice> start_cloning(Scheduler& scheduler, std::shared_ptr<LoadedSpeechModel> model, std::vector<float> clip,
                                std::string transcript);

}  // namespace myna
