#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "cli/engine.h"
#include "cli/flags.h"
#include "tts/synthesizer.h"

// What the commands that speak share.
namespace myna::cli {

struct CloneSettings {
  std::optional<std::string> transcript;  // None: Whisper hears it.
  bool vector_only = false;
  std::string whisper = EngineSettings().model;
};

struct VoiceSettings {
  std::string voice;  // A preset, a saved voice, a voice file or a clip.
  SpeechOptions speech;
  CloneSettings clone;
};

// The model's name starts empty, for the device's default.
FlagGroup speech_model_flags(EngineSettings& settings, std::string_view default_model = "Piper on a CPU");
Flag speech_precision_flag(EngineSettings& settings);
FlagGroup voice_flags(VoiceSettings& settings);
FlagGroup clone_flags(CloneSettings& settings);

// The loaded model, downloaded first if need be.
struct SpeechEngine {
  explicit SpeechEngine(const EngineSettings& settings);

  ClonedVoice clone(const std::filesystem::path& clip, const CloneSettings& settings) const;
  SpeechOptions options_for(const VoiceSettings& settings) const;

  std::unique_ptr<Ops> ops;
  std::string name;
  std::unique_ptr<SpeechModel> model;
};

// Whisper, for the words of some seconds of speech.
class ClipTranscriber {
 public:
  ClipTranscriber(Ops& ops, const std::string& whisper, std::string language);  // An empty language is detected.

  std::string hear(std::span<const float> samples, int rate) const;

 private:
  Ops& ops_;
  Whisper whisper_;
  std::unique_ptr<SileroVad> vad_;
  std::string language_;
};

}  // namespace myna::cli
