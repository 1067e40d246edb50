#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runtime/task.h"
#include "runtime/voices.h"
#include "tts/synthesizer.h"

namespace myna {

// The warning of a job that ends with no samples.
inline constexpr const char* kNothingToPronounce = "the text has nothing that can be pronounced";

struct SpeechUpdate : SpeechOutput {
  bool wants_text = false;  // All that has come through the feed is spoken, as far as it can be yet.
};

// Speaks a whole text. The job rests while its output is untaken. A `sample` is cloned first, and takes the place of
// the options' voice.
Task<SpeechUpdate> start_speech(Scheduler& scheduler, std::shared_ptr<LoadedSpeechModel> model, SpeechOptions options,
                                std::string text, std::optional<VoiceSample> sample = {});

// Text in UTF-8, cut anywhere. Closing it ends the text.
using TextChannel = Channel<std::string>;

// Speaks a text as it arrives. Wake the task after adding to `text`.
Task<SpeechUpdate> start_speech(Scheduler& scheduler, std::shared_ptr<LoadedSpeechModel> model, SpeechOptions options,
                                std::shared_ptr<TextChannel> text);

// The task's only result is the cloned voice.
Task<ClonedVoice> start_cloning(Scheduler& scheduler, std::shared_ptr<LoadedSpeechModel> model, VoiceSample sample);

}  // namespace myna
