#pragma once

#include <string>

#include "llm/embedding/text_encoder.h"
#include "llm/models/language_model.h"

namespace myna {

// A language model without its output layer, such as Qwen3's embedder. As a reranker it is asked whether a document
// answers a query, and its score is how much more likely it is to say yes than no.
class CausalEncoder final : public TextEncoder {
 public:
  static bool runs(const Checkpoint& checkpoint, ModelRole role);
  static bool is_reranker(const Checkpoint& checkpoint);  // As far as its tensors tell.
  static Weights::Rename tensor_names(const Checkpoint& checkpoint);

  CausalEncoder(Ops& ops, const Checkpoint& checkpoint, Precision precision, ModelRole role);

  int width() const override { return network_.width(); }
  int vocabulary_size() const override { return network_.embedding->outputs; }
  int max_tokens() const override { return network_.context_length; }
  bool has_classifier() const override { return answers_.weights != nullptr; }

  Tensor hidden_states(Ops& ops, const TokenBatch& batch, WantedTokens wanted) const override;
  EncodedPair encode_pair(const Tokenizer& tokenizer, std::string_view query, std::string_view document,
                          int max_tokens) const override;
  Tensor scores(Ops& ops, const TokenBatch& batch) const override;

 private:
  void read_question(const Checkpoint& checkpoint);

  LanguageNetwork network_;
  CacheType cache_type_;
  Linear answers_;  // The logits of yes and of no, or one output that is their difference.
  std::string before_query_, before_document_, after_document_;
};

}  // namespace myna
