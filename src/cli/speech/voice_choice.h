#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "cli/flags.h"
#include "runtime/model_spec.h"
#include "tts/synthesizer.h"

namespace myna {
struct LoadedSpeechModel;
}

// How the commands that speak choose a voice. Only here may a voice be a recording's path.
namespace myna::cli {

struct CloneSettings {
  bool needs_clip() const { return transcript || vector_only; }

  std::optional<std::string> transcript;  // If there is none, the recogniser hears the clip.
  bool vector_only = false;
  ModelSpec recognizer{.role = ModelRole::transcription};
};

struct VoiceSettings {
  SpeechOptions speech;  // Its preset may also name a saved voice, a voice file or a clip.
  CloneSettings clone;
};

FlagGroup voice_flags(VoiceSettings& settings);
FlagGroup clone_flags(CloneSettings& settings);

// The recogniser runs where the speech model does, but in its own default precision.
ModelSpec recognizer_beside(const LoadedSpeechModel& model, const CloneSettings& settings);

ClonedVoice clone_voice(const std::shared_ptr<LoadedSpeechModel>& model, const std::filesystem::path& clip,
                        const CloneSettings& settings);

SpeechOptions choose_voice(const std::shared_ptr<LoadedSpeechModel>& model, const VoiceSettings& settings);

}  // namespace myna::cli
