#pragma once

#include <memory>
#include <span>

#include "llm/generation/draft_pacer.h"
#include "llm/generation/drafter.h"
#include "llm/generation/generator.h"

namespace myna {

// Guesses each text's next tokens, so that one pass of the model can check them all. A draft comes from the text's own
// repetitions or from a network, whichever promises more speed.
class Speculator {
 public:
  struct Pass {
    const StackBatch& batch;
    Tensor states;  // Of all its rows, as the model's head takes them.
    int writers = 0;
    double seconds = 0;  // Zero if it had rows that say nothing of what drafts cost, such as a prompt's.
  };

  Speculator(Ops& ops, const LanguageModel& model, const GeneratorOptions& options, const CacheSize& cache_size);

  // Learns from a pass, and gives its texts their next drafts.
  void draft(const Pass& pass, std::span<PassedText> texts);
  void finish(Speculation& speculation, int owner, std::span<const int> tokens);

 private:
  void learn(const PassedText& text);
  void plan(PassedText& text);

  GeneratorOptions options_;
  std::unique_ptr<Drafter> drafter_;  // May be null.
  DraftPacer pacer_;
  Acceptance of_network_{0.7};  // Over all texts. A new text expects the same.
};

}  // namespace myna
