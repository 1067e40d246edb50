#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "llm/models/language_model.h"

namespace myna {

struct Estimate {
  double mean = 0;
  double error = 0;  // The standard error, as if tokens were independent.
};

struct ReferenceScores {
  Estimate reference_perplexity;
  Estimate divergence;  // KL(reference || model), in nats a token.
  Estimate agreement;   // The share of positions where both find the same token likeliest.
};

struct Evaluation {
  int chunks = 0;
  int tokens = 0;  // That were scored.
  Estimate perplexity;
  std::optional<ReferenceScores> comparison;
};

struct EvaluationOptions {
  int chunk_tokens = 512;
  int max_chunks = std::numeric_limits<int>::max();
  std::function<void(double fraction)> on_progress;
};

// Scores the models as llama-perplexity does: each chunk of the text starts afresh, and its second half counts.
// `reference` may be null. All share one vocabulary, and the reference runs once however many models there are.
std::vector<Evaluation> evaluate(Ops& ops, std::span<const LanguageModel> models, const LanguageModel* reference,
                                 std::string_view text, const EvaluationOptions& options = {});

}  // namespace myna
