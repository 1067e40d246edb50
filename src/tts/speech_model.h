#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/ascii.h"
#include "core/mapped_file.h"
#include "ops/ops.h"
#include "text/options/fields.h"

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

inline std::optional<std::string> parse_spoken_language(std::string_view text) {
  return lower_case(text) == "auto" ? "" : lower_case(text);
}

inline constexpr std::tuple kVoiceFields{
    field("voice", &VoiceOptions::preset, rule::Name(),
          "One of the model's presets, a voice saved by `myna voices`, or on the command line a recording to clone"),
    field("language", &VoiceOptions::language,
          rule::Custom<std::string>{OptionType::text, "L", "a language", parse_spoken_language},
          "An ISO 639-1 code or an English name; by default the model chooses"),
    field("instruction", &VoiceOptions::instruction, rule::Text{16 << 10},
          "Describes the voice or the delivery, for a model that follows instructions"),
    field("speed", &VoiceOptions::speed, rule::Range{0.25, 4.0},
          "How many times faster than usual to speak, from 0.25 to 4")};

struct SpeechAbilities {
  int sample_rate = 0;
  std::vector<std::string> presets;
  bool clones = false;
  bool follows_instructions = false;
  bool paces_itself = false;
  // Its presets are files of styles, as Kokoro's are. It takes any blend of them as a clone's speaker vector, beside a
  // preset that names the blend.
  bool blends_voices = false;
};

// One voice that says pieces of text in turn, each about a sentence long. Every piece ends, and after its last word.
class SentenceSynthesizer {
 public:
  virtual ~SentenceSynthesizer() = default;

  // Drops what is left of the last piece. Text with nothing to pronounce gives no samples.
  virtual void begin(std::string_view piece, std::uint64_t seed) = 0;

  // A short part of the work, which may append samples. False once the piece is complete.
  virtual bool step(std::vector<float>& samples) = 0;

  // The language, such as "en-US", in which a phonemizer reads the pieces. They may then hold phonemes, and must keep
  // to that language's script. It is empty for a model that reads the letters itself.
  virtual std::string phonemizer_language() const { return {}; }

  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 protected:
  void warn(std::string line) { warnings_.push_back(std::move(line)); }

 private:
  std::vector<std::string> warnings_;
};

class SpeechModel {
 public:
  virtual ~SpeechModel() = default;

  virtual const SpeechAbilities& abilities() const = 0;

  // Throws if the options do not suit the model. `ops` and the model outlive the result.
  virtual std::unique_ptr<SentenceSynthesizer> sentence_synthesizer(Ops& ops, const VoiceOptions& options) const = 0;

  // The files that it goes on reading after the load. If one is overwritten, the model must be loaded again.
  virtual MappedFiles files_in_use() const { return {}; }
  // With an empty transcript, by the speaker vector alone. Throws if the model cannot clone.
  virtual ClonedVoice clone(Ops& ops, std::span<const float> samples, std::string transcript) const = 0;
};

}  // namespace myna
