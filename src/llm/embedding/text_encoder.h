#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/model_role.h"
#include "llm/models/checkpoint.h"

namespace myna {

// Texts one after another.
struct TokenBatch {
  std::vector<int> positions() const;
  std::vector<RowRange> ranges() const;  // Of each text.
  std::vector<int> first_rows() const;
  std::vector<int> last_rows() const;

  std::vector<int> ids;
  std::vector<int> types;  // 1 in the second text of a pair.
  std::vector<int> lengths;
};

enum class WantedTokens : std::uint8_t { all, first_of_each_text, last_of_each_text };

// The network of an embedder or of a reranker. No text that it is given is empty, or longer than `max_tokens`.
class TextEncoder {
 public:
  virtual ~TextEncoder() = default;

  virtual int width() const = 0;
  virtual int vocabulary_size() const = 0;
  virtual int max_tokens() const = 0;
  virtual bool has_classifier() const = 0;

  // The last hidden states of the wanted tokens.
  virtual Tensor hidden_states(Ops& ops, const TokenBatch& batch, WantedTokens wanted) const = 0;

  // What a classifier reads, and the score that it gives each such input.
  virtual EncodedPair encode_pair(const Tokenizer& tokenizer, std::string_view query, std::string_view document,
                                  int max_tokens) const {
    return tokenizer.encode_pair(query, document, max_tokens);
  }
  virtual Tensor scores(Ops& ops, const TokenBatch& batch) const = 0;
};

// Of the hidden states of all tokens.
Tensor wanted_rows(Ops& ops, Tensor hidden, const TokenBatch& batch, WantedTokens wanted);

// The families

// Whether its tokens attend both ways, so that it cannot generate text.
bool is_bidirectional(const Checkpoint& checkpoint);

// Embedding or reranking, if the model's files say that it is made for that.
std::optional<ModelRole> encoder_role(const Checkpoint& checkpoint);

// Both refuse a model that cannot take the role. Qwen3's reranker looks like any Qwen3, so only the role tells.
Weights::Rename encoder_tensor_names(const Checkpoint& checkpoint, ModelRole role);
std::unique_ptr<TextEncoder> load_text_encoder(Ops& ops, const Checkpoint& checkpoint, Precision precision,
                                               ModelRole role);

}  // namespace myna
