#pragma once

#include <optional>
#include <span>
#include <vector>

#include "llm/generation/generator.h"
#include "llm/generation/prefix_cache.h"
#include "text/sampling/ngram_drafter.h"

namespace myna {

// How many tokens, from the first, the two vocabularies have in common. Models of one family may differ in a few
// special tokens at the end. If they differ in more, this throws.
int count_shared_tokens(const LanguageModel& model, const LanguageModel& draft);

// Guesses a text's next tokens, so that one pass of the model can check them all.
class Speculator {
 public:
  // What it knows of one text.
  struct State {
    NgramDrafter ngrams;
    int indexed = 0;  // Tokens that `ngrams` has been told.
    int length = 4;   // Of the next draft.
    std::optional<SequenceState> draft_model;
  };

  Speculator(Ops& ops, const LanguageModel& model, const GeneratorOptions& options, const CacheSize& cache_size);

  void draft(State& state, int owner, std::span<const int> tokens, int most, std::vector<int>& guesses);
  void learn(State& state, int drafted, int accepted) const;
  void finish(State& state, int owner, std::span<const int> tokens);

 private:
  void draft_by_model(State& state, int owner, std::span<const int> tokens, int most, std::vector<int>& guesses);
  std::optional<int> predict(SequenceState& state, std::span<const int> tokens);

  Ops& ops_;
  GeneratorOptions options_;
  int shared_tokens_ = 0;  // Ids below this mean the same to both models.
  std::optional<PrefixCache> cache_;
  StackBatch batch_;
  std::vector<LogitSummary> summary_;
};

}  // namespace myna
