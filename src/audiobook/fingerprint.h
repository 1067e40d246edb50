#pragma once

#include <span>
#include <string>

#include "audiobook/script.h"
#include "media/audio_encoder.h"
#include "tts/synthesizer.h"

namespace myna {

struct LoadedSpeechModel;

// Sixteen hexadecimal digits that stand for all that decides how a book sounds: the script, the model's files, the
// device and precision, the voice, the options and Myna's version. Titles and the cover are not among them.
std::string fingerprint_of(std::span<const ScriptEntry> script, const LoadedSpeechModel& model, SpeechOptions speech,
                           const AudioEncoderOptions& encoding);

}  // namespace myna
