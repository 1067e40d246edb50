#pragma once

#include <span>
#include <vector>

#include "llm/models/language_model.h"

namespace myna {

inline constexpr int kPredictedRows = 128;  // To take logits of at once, since those are large.

// A model's distributions of the next token at some positions, on the host.
class Predictions {
 public:
  Predictions(Ops& ops, Tensor logits);

  int rows() const { return static_cast<int>(summaries_.size()); }
  int likeliest(int row) const { return summaries_[row].top.front().token; }
  double surprise(int row, int token) const;                      // -ln p.
  double divergence_of(const Predictions& other, int row) const;  // KL(this || other), in nats.

 private:
  std::span<const float> of_row(const std::vector<float>& values, int row) const;

  int columns_;
  std::vector<float> logits_, probabilities_;
  std::vector<LogitSummary> summaries_;
};

// The last hidden state after each token of a text.
Tensor hidden_states(Ops& ops, const LanguageNetwork& network, std::span<const int> tokens);

// A text's tokens in whole chunks. Each starts with the model's start token, if it uses one.
std::vector<std::vector<int>> cut_into_chunks(const Tokenizer& tokenizer, std::string_view text, int chunk_tokens);

}  // namespace myna
