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
  bool needs_clip() const { return transcript || vector_only; }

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
FlagGroup speech_model_flags(EngineSettings& settings,
                             std::string_view default_model = "Piper; qwen3-tts-0.6b on a GPU");
FlagGroup voice_flags(VoiceSettings& settings);
FlagGroup clone_flags(CloneSettings& settings);

// The loaded model, downloaded first if need be.
struct SpeechEngine {
  explicit SpeechEngine(const EngineSettings& settings);

  ClonedVoice clone(const std::filesystem::path& clip, const CloneSettings& settings) const;
  SpeechOptions options_for(const VoiceSettings& settings) const;

  Device device;
  std::unique_ptr<Ops> ops;
  std::string name;
  std::unique_ptr<SpeechModel> model;
};

// Whisper, for the words of some seconds of speech.
class ClipTranscriber {
 public:
  // It runs on the engine's device. An empty language is detected.
  ClipTranscriber(const SpeechEngine& engine, const std::string& whisper, std::string language);

  std::string hear(std::span<const float> samples, int rate) const;

 private:
  Ops& ops_;
  Whisper whisper_;
  std::unique_ptr<SileroVad> vad_;
  std::string language_;
};

}  // namespace myna::cli
