#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace myna {

class Grammar;

// Whisper and Silero both listen to mono samples at this rate.
inline constexpr int kSpeechRate = 16000;

// Silero's options and defaults. Durations are in seconds.
struct VadOptions {
  float threshold = 0.5F;                  // Speech starts at this probability.
  std::optional<float> silence_threshold;  // It ends below this one; 0.15 less by default.
  double min_speech = 0.25;
  double min_silence = 0.1;
  double max_speech = std::numeric_limits<double>::infinity();
  double padding = 0.03;  // Added at both ends of a span.
};

// Losing a word costs more than hearing a little silence, so transcription keeps more than Silero's defaults do.
inline constexpr VadOptions kTranscriptionVad{.min_speech = 0.1, .min_silence = 0.1, .padding = 0.3};

struct SearchOptions {
  int beam_size = 5;
  int best_of = 5;  // Samples drawn at a temperature above zero.
  float temperature = 0;
  float temperature_step = 0.2F;  // A window that fails a limit is decoded again this much hotter, up to 1. 0: never.
  float max_compression_ratio = 2.4F;
  float min_log_probability = -1.0F;  // Mean over a window's tokens.
  float min_entropy = 0;              // whisper.cpp's test for loops: of the last 32 tokens, in nats.
  float no_speech_threshold = 0.6F;   // Above it, a window that also fails min_log_probability is silence.
  std::uint64_t seed = 0;
};

struct TranscribeOptions {
  static constexpr int kMaxSearchWidth = 16;  // For beam_size and best_of.
  static constexpr int kFullContext = 1500;

  // Codes or English names. One is taken as given, several are a shortlist for detection, and none allows all.
  std::vector<std::string> languages;
  bool language_per_stretch = false;  // Detect anew for each stretch of speech, not once for the recording.
  bool translate = false;             // Into English.

  std::string prompt;                      // Text taken to precede the recording.
  bool carry_prompt = false;               // Without VAD, keep it before every window. With VAD it always is.
  std::string hotwords;                    // Names and terms to favour in every window.
  int max_context = 223;                   // Without VAD, tokens of previous text that a window sees.
  std::shared_ptr<const Grammar> grammar;  // Each stretch of speech must be one of its sentences.
  bool suppress_non_speech = true;         // Brackets, music notes and the like.

  bool word_times = false;
  bool speaker_turns = false;  // Needs a tinydiarize model.

  SearchOptions search;
  std::optional<VadOptions> vad = kTranscriptionVad;  // None: Whisper's sequential algorithm.
  int audio_context = 0;  // Encoder frames of 20 ms in a window, up to kFullContext. 0: fitted to short speech.
  double start_time = 0;  // Where in the recording the first sample lies, in seconds.
};

}  // namespace myna
