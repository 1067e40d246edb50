#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/ops.h"

// What the synthesizer needs of a network that speaks. Samples are mono, at the model's rate.
namespace myna {

// A voice taken from a clip. It suits only models whose speaker vectors are as long.
struct ClonedVoice {
  std::vector<float> speaker_vector;
  std::vector<int> codes;  // [frames, 16]. Empty for a clone by the vector alone, like the transcript.
  std::string transcript;
};

struct VoiceOptions {
  std::string preset;                        // One of the model's. Empty: its first, if it has any.
  std::shared_ptr<const ClonedVoice> clone;  // In place of a preset.
  std::string language;                      // An ISO 639-1 code or an English name. Empty: the model's choice.
  std::string instruction;                   // Describes the voice or the delivery.
  double speed = 1;                          // Only for a model that can pace itself.
  bool is_live = true;  // If nobody listens yet, a model may hold a piece back, to say it again if it goes wrong.
};

struct SpeechAbilities {
  int sample_rate = 0;
  std::vector<std::string> presets;
  bool clones = false;
  bool follows_instructions = false;
  bool paces_itself = false;
};

// One voice that says pieces of text in turn, each about a sentence long. Every piece ends, and after its last word.
class SentenceSynthesizer {
 public:
  virtual ~SentenceSynthesizer() = default;

  // Drops what is left of the last piece. Text with nothing to pronounce gives no samples.
  virtual void begin(std::string_view piece, std::uint64_t seed) = 0;

  // A short part of the work, which may append samples. False once the piece is complete.
  virtual bool step(std::vector<float>& samples) = 0;
};

class SpeechModel {
 public:
  virtual ~SpeechModel() = default;

  virtual const SpeechAbilities& abilities() const = 0;

  // Throws if the options do not suit the model. `ops` and the model outlive the result.
  virtual std::unique_ptr<SentenceSynthesizer> sentence_synthesizer(Ops& ops, const VoiceOptions& options) const = 0;

  // With an empty transcript, by the speaker vector alone. Throws if the model cannot clone.
  virtual ClonedVoice clone(Ops& ops, std::span<const float> samples, std::string transcript) const = 0;
};

}  // namespace myna
