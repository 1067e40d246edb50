#pragma once

#include <cstdint>
#include <memory>
#include <random>
#include <vector>

#include "asr/whisper/decoding/step.h"
#include "asr/whisper/recording_state.h"

namespace myna {

// One attempt at a window's text.
struct Decoded {
  std::vector<int> tokens;  // Without the end token.
  std::vector<float> log_probabilities;
  // For a token that opens a run's text, the log odds of a note such as "(music)" against any text that was allowed.
  std::vector<float> note_log_odds;
  float log_probability = 0;  // The sum of log_probabilities, and the end token's.
  bool ended = false;         // The model chose to stop, and was not cut short.
  float no_speech_probability = 0;
  float temperature = 0;

  float average_log_probability() const { return log_probability / static_cast<float>(tokens.size() + 1); }
};

struct SearchPlan {
  std::vector<int> opening;
  int window_samples = 0;
  float temperature = 0;  // At zero the search is greedy or by beams; above it, the best of several samples.
  std::uint64_t seed = 0;
  int loops_from = 0;  // From this many tokens on, a text that repeats itself is cut short.
};

// Searches for a window's text, a token at a time.
class Search {
 public:
  Search(WhisperRecordingState& recording, SearchPlan plan, const std::shared_ptr<KvCache>& texts);

  int next_rows() const { return static_cast<int>(started_ ? live_.size() : plan_.opening.size()); }
  void ask(Ops& ops, DecodingStep& step);

  // It leaves the KV cache and the recording alone, but for a grammar's matcher, so searches may advance in parallel.
  void advance(const DecodingStep& step);

  bool done() const { return live_.empty(); }
  bool saw_damage() const { return saw_damage_; }  // The logits were not finite.
  Decoded best() const;
  int samples_covered() const;  // An estimate of how far into the window the leading hypothesis has come.

 private:
  struct Hypothesis {
    Decoded text;
    int parent = 0;  // Its place in the step that it grew from.
    TokenRules::State rules;
  };

  struct Extension {
    int parent;
    int token;
    float log_probability;  // Of the token alone.
    float total;
    float note_log_odds;
  };

  void ask_next_token(DecodingStep& step, const Hypothesis& hypothesis, int row);
  void add_extensions(int parent, const LogitSummary& text, const LogitSummary& times, float note_log_total);
  void extend();
  bool is_looping() const;
  bool sampling() const { return plan_.temperature > 0; }
  int draws() const { return sampling() && !started_ ? width_ : 1; }

  WhisperRecordingState& recording_;
  SearchPlan plan_;
  int width_;
  int max_tokens_;
  std::mt19937_64 random_;

  bool started_ = false;
  bool saw_damage_ = false;
  int first_query_ = 0;
  float no_speech_probability_ = 0;
  std::vector<Hypothesis> live_;
  std::vector<KvSequence> caches_;  // Those of the last step's hypotheses.
  std::vector<Extension> extensions_;
  std::vector<Decoded> finished_;
};

}  // namespace myna
