#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "text/options/fields.h"

namespace myna {

class Grammar;

// Whisper and Silero both listen to mono samples at this rate.
inline constexpr int kSpeechRate = 16000;

// The defaults are Silero's. Durations are in seconds.
struct VadOptions {
  float threshold = 0.5F;
  std::optional<float> silence_threshold;
  double min_speech = 0.25;
  double min_silence = 0.1;
  double max_speech = rule::kInfinity;
  double padding = 0.03;
};

inline constexpr std::tuple kVadFields{
    field("threshold", &VadOptions::threshold, rule::kProbability, "Speech starts at this probability"),
    field("silence_threshold", &VadOptions::silence_threshold, rule::kProbability,
          "Speech ends below this probability; by default, 0.15 less than the threshold"),
    field("min_speech", &VadOptions::min_speech, rule::Seconds(), "Drop shorter speech"),
    field("min_silence", &VadOptions::min_silence, rule::Seconds(), "Bridge shorter silence"),
    field("max_speech", &VadOptions::max_speech, rule::Seconds{0, rule::kInfinity}, "Split longer speech"),
    field("padding", &VadOptions::padding, rule::Seconds{0, 3600}, "Keep this much on both sides of speech")};

// Losing a word costs more than hearing a little silence, so transcription keeps more than Silero's defaults do.
inline constexpr VadOptions kTranscriptionVad{.min_speech = 0.1, .min_silence = 0.1, .padding = 0.3};

struct SearchOptions {
  static constexpr int kMaxWidth = 16;

  int beam_size = 5;
  int best_of = 5;
  float temperature = 0;
  float temperature_step = 0.2F;
  float max_compression_ratio = 2.4F;
  float min_log_probability = -1.0F;
  float min_entropy = 0;
  float no_speech_threshold = 0.6F;
  std::uint64_t seed = 0;
};

inline constexpr std::tuple kSearchFields{
    field("beam_size", &SearchOptions::beam_size, rule::Range{1, SearchOptions::kMaxWidth},
          "Hypotheses to keep in the beam search; 1 is greedy"),
    field("best_of", &SearchOptions::best_of, rule::Range{1, SearchOptions::kMaxWidth},
          "Samples to draw at a temperature above 0"),
    field("temperature", &SearchOptions::temperature, rule::Range{0.0, 2.0}, "Of the first attempt at a window"),
    field("temperature_step", &SearchOptions::temperature_step, rule::Range{0.05, 2.0, /*or_zero=*/true},
          "Added for each retry of a window that looks wrong, up to 1; 0 means no retries"),
    field("max_compression_ratio", &SearchOptions::max_compression_ratio, rule::kAnyNumber,
          "Retry a window whose text compresses more than this, as a loop does"),
    field("min_log_probability", &SearchOptions::min_log_probability, rule::kAnyNumber,
          "Retry a window whose tokens' mean log probability is below this"),
    field("min_entropy", &SearchOptions::min_entropy, rule::kAnyNumber,
          "Retry a window whose last 32 tokens have less entropy, in nats, as whisper.cpp does"),
    field("no_speech_threshold", &SearchOptions::no_speech_threshold, rule::kAnyNumber,
          "Above this probability of no speech, a doubtful window is silence"),
    field("seed", &SearchOptions::seed, rule::kSeed, "For the samples drawn at a temperature above 0")};

struct TranscribeOptions {
  static constexpr int kFullContext = 1500;

  // Codes or English names. One is taken as given, several are a shortlist for detection, and none allows all.
  std::vector<std::string> languages;
  bool language_per_stretch = false;
  bool translate = false;

  std::string prompt;
  bool carry_prompt = false;
  std::string hotwords;
  int max_context = 223;
  std::shared_ptr<const Grammar> grammar;
  bool suppress_non_speech = true;

  bool word_times = false;
  bool speaker_turns = false;  // Needs a tinydiarize model.

  SearchOptions search;
  std::optional<VadOptions> vad = kTranscriptionVad;  // Without it, windows follow each other as in Whisper's own code.
  int audio_context = 0;
  double start_time = 0;  // Where in the recording the first sample lies, in seconds.
};

std::optional<std::string> parse_language(std::string_view text);  // Gives the code.
std::optional<std::shared_ptr<const Grammar>> parse_grammar(std::string_view gbnf);

inline constexpr std::tuple kTranscribeFields{
    field("language", &TranscribeOptions::languages,
          rule::Each{rule::Custom<std::string>{OptionType::text, "L[,L...]", "a language's code or English name",
                                               parse_language},
                     /*max_items=*/256, /*splits_at_commas=*/true, "auto"},
          "A code or English name, or a shortlist to detect from; by default it is detected"),
    field("language_per_stretch", &TranscribeOptions::language_per_stretch, rule::Switch(),
          "Detect the language anew for each stretch of speech"),
    field("translate", &TranscribeOptions::translate, rule::Switch(), "Translate into English"),
    field("prompt", &TranscribeOptions::prompt, rule::Text(),
          "Text taken to precede the speech, which sets spelling and style"),
    field("carry_prompt", &TranscribeOptions::carry_prompt, rule::Switch(),
          "Without the VAD, keep the prompt before every window, as it always is with the VAD"),
    field("hotwords", &TranscribeOptions::hotwords, rule::Each{rule::Text()}, "Names and terms to favour throughout"),
    field("max_context", &TranscribeOptions::max_context, rule::Range{0, rule::kUnlimited},
          "Without the VAD, the tokens of previous text that a window sees"),
    field("grammar", &TranscribeOptions::grammar,
          rule::Custom<std::shared_ptr<const Grammar>>{OptionType::document, "FILE", "a grammar", parse_grammar},
          "Each stretch of speech must be a sentence of this GBNF grammar"),
    field("suppress_non_speech", &TranscribeOptions::suppress_non_speech, rule::Switch(),
          "Suppress notes such as [Music]"),
    field("word_times", &TranscribeOptions::word_times, rule::Switch(), "Time each word, as subtitles always do"),
    field("audio_context", &TranscribeOptions::audio_context,
          rule::Range{50, TranscribeOptions::kFullContext, /*or_zero=*/true},
          "Encoder frames of 20 ms in a window; 1500 is all, and 0 fits the window to short speech")};

// Those of all three tables. The VAD's have "vad_" before their names.
Options transcribe_options(TranscribeOptions& options);

}  // namespace myna
