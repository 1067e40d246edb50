#pragma once

#include "cli/speech/text_input.h"
#include "cli/speech/voice_choice.h"
#include "runtime/model_spec.h"

namespace myna::cli {

// Prints the words that would be said, a piece on each line. Only a model that is named is loaded, for its language.
void print_text(TextInput& source, const ModelSpec& model, const VoiceSettings& voice);

}  // namespace myna::cli
