#pragma once

#include "llm/generation/drafter.h"
#include "llm/generation/generator.h"
#include "llm/generation/prefix_cache.h"

namespace myna {

// How many tokens, from the first, the two vocabularies have in common. Models of one family may differ in a few
// special tokens at the end. If they differ in more, this throws.
int count_shared_tokens(const LanguageModel& model, const LanguageModel& draft);

// Guesses with a smaller model, which has a cache of its own.
class ModelDrafter final : public Drafter {
 public:
  ModelDrafter(Ops& ops, const LanguageModel& model, const GeneratorOptions& options, const CacheSize& cache_size);

  Work guess(const StackBatch& pass, Tensor states, std::span<PassedText> texts) override;
  void finish(Speculation& speculation, int owner, std::span<const int> tokens) override;

 private:
  void catch_up(const PassedText& text);
  void guess_for(const PassedText& text);
  Tensor read(SequenceState& state, std::span<const int> tokens);
  int predict(SequenceState& state, std::span<const int> tokens);

  Ops& ops_;
  const LanguageNetwork& network_;
  int shared_tokens_;  // Ids below this mean the same to both models.
  int most_unread_;    // After a pass that checked its draft.
  PrefixCache cache_;
  StackBatch batch_;
  std::vector<int> known_;
};

}  // namespace myna
