#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "llm/generation/generator.h"
#include "text/sampling/stop_matcher.h"

namespace myna {

// The text side of a generation: from rows of logits to tokens, text and a reason to finish.
class TextStream : public Generation {
 public:
  // `vocabulary` is needed only under a constraint.
  TextStream(const Tokenizer& tokenizer, const ConstraintVocabulary* vocabulary, std::vector<int> prompt,
             const GenerationOptions& options, int context);

  GenerationOutput take_output() override;
  FinishReason finish_reason() const override { return reason_; }
  const GenerationUsage& usage() const override { return usage_; }

  std::span<const int> tokens() const { return tokens_; }  // The prompt's, and then those generated.
  int tokens_left() const;

  // Whether it takes the best token wherever its constraint allows that, and reports nothing of the others.
  bool is_greedy() const { return sampler_.is_greedy() && options_.top_log_probabilities < 0; }

  // Chooses the next token from the logits that follow the last, which it fetches unless `best` settles the choice.
  // `best` is the token with the greatest of them, or -1 if unknown. A failure finishes this text alone.
  using Logits = std::function<std::span<const float>()>;
  void advance(int best, const Logits& fetch);

  void count_cached(int tokens) { usage_.cached_tokens = tokens; }
  void count_draft(int drafted, int accepted);

 private:
  using Clock = std::chrono::steady_clock;

  GeneratedToken choose(int best, const Logits& fetch);
  void append(int token);
  void finish(FinishReason reason);

  const Tokenizer& tokenizer_;
  GenerationOptions options_;
  int context_;
  Sampler sampler_;
  std::optional<OutputConstraint> constraint_;
  StopMatcher stops_;

  std::vector<int> tokens_;
  GenerationOutput output_;
  GenerationUsage usage_;
  FinishReason reason_ = FinishReason::unfinished;
  std::exception_ptr failure_;
  Clock::time_point started_ = Clock::now();
};

}  // namespace myna
