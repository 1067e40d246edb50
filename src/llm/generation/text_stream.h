#pragma once

#include <chrono>
#include <exception>
#include <optional>
#include <span>
#include <vector>

#include "llm/generation/device_logits.h"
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
  std::string_view stop_string() const override { return stops_.stop_string(); }

  std::span<const int> tokens() const { return tokens_; }  // The prompt's, and then those generated.
  int tokens_left() const;

  // What it wants to know of the logits that follow `ahead` more tokens.
  ShortlistRequest request(int ahead) const;

  // Chooses the next token from that row of the logits. A failure finishes this text alone.
  void advance(DeviceLogits& logits, int row);

  void count_cached(int tokens) { usage_.read_tokens = usage_.cached_tokens = tokens; }
  void count_pass(int length, int drafted, int accepted);  // The model has now read `length` tokens.

 private:
  using Clock = std::chrono::steady_clock;

  double elapsed() const { return std::chrono::duration<double>(Clock::now() - started_).count(); }
  GeneratedToken choose(DeviceLogits& logits, int row);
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
