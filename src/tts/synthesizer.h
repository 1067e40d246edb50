#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tts/reading/lexicon.h"
#include "tts/speech_model.h"

namespace myna {

struct SpeechOptions {
  VoiceOptions voice;  // Any model follows its speed, from 0.25 to 4.
  std::uint64_t seed = 0;
  bool eager = false;       // Starts at the first clause, not the first sentence, as a conversation needs.
  bool skips_code = false;  // Leaves out what lies between the code fences of Markdown.
  bool markup = true;       // The text may hold SSML, HTML and front matter.
  std::shared_ptr<const Lexicon> lexicon;
};

inline std::optional<std::shared_ptr<const Lexicon>> parse_lexicon(std::string_view text) {
  return std::make_shared<const Lexicon>(text);
}

inline constexpr std::tuple kSpeechFields{
    field("seed", &SpeechOptions::seed, rule::kSeed, "Another seed gives another reading"),
    field("eager", &SpeechOptions::eager, rule::Switch(), "Start at the first clause, not the first sentence"),
    field("markup", &SpeechOptions::markup, rule::Switch(),
          "Follow SSML, and leave out HTML's tags, comments and front matter; off reads them as text"),
    field("lexicon", &SpeechOptions::lexicon,
          rule::Custom<std::shared_ptr<const Lexicon>>{OptionType::document, "FILE", "a lexicon", parse_lexicon},
          "Pronunciations, one a line: word = other words, or word = /IPA/")};

inline Options speech_options(SpeechOptions& options) {
  return bind_options(options.voice, kVoiceFields) + bind_options(options, kSpeechFields);
}

struct PieceStart {
  std::size_t first_sample = 0;   // An index into the output's samples.
  std::size_t pause_samples = 0;  // The silence just before it.
  std::string text;               // As it was pushed.
};

struct SpeechOutput {
  std::vector<float> samples;
  std::string text;  // The pieces whose first samples are among these. All outputs' texts join to the pushed text.
  std::vector<PieceStart> pieces;  // Those of them that make a sound.
};

// One text on its way through a Synthesizer: text goes in, and samples come out.
// Dropping the last reference cancels its work.
class Utterance {
 public:
  virtual ~Utterance() = default;

  virtual void push(std::string_view text) = 0;  // UTF-8, cut anywhere.
  virtual void finish() = 0;                     // No more text will come.

  virtual SpeechOutput take_output() = 0;  // What has come since the last call. Throws why, if it has failed.
  virtual bool done() const = 0;           // Finished, and every sample is made; or failed.
  virtual bool wants_text() const = 0;     // It can make no more samples until it gets more text, or is finished.
  virtual std::vector<std::string> take_warnings() = 0;
};

// Speaks any number of texts, in turns.
class Synthesizer {
 public:
  // Both outlive the synthesizer and its utterances.
  Synthesizer(Ops& ops, const SpeechModel& model);
  ~Synthesizer();

  int sample_rate() const;

  // Throws if the options are invalid or do not suit the model.
  std::shared_ptr<Utterance> open(const SpeechOptions& options);

  // A short piece of work. False if there was none. An utterance rests while seconds of its output are untaken.
  bool step();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace myna
