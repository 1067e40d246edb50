#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "audiobook/journal.h"
#include "audiobook/script.h"
#include "core/warning.h"
#include "media/audio_encoder.h"
#include "tts/synthesizer.h"

namespace myna {

struct LoadedSpeechModel;

struct Narration {
  std::span<const ScriptEntry> script;
  std::shared_ptr<LoadedSpeechModel> model;
  SpeechOptions speech;
  AudioEncoderOptions encoding;
  WarningSink warn;

  // Called often, with how many bytes of the script's text and seconds of sound this run has made.
  std::function<void(std::size_t bytes, double seconds)> on_progress;
};

// Says the entries of the script that `journal` lacks, and appends their passages to it. A passage's packets are the
// same whichever run makes them.
void narrate(const Narration& narration, Journal& journal);

}  // namespace myna
