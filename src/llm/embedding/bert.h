#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "llm/models/checkpoint.h"

namespace myna {

// Texts one after another.
struct TokenBatch {
  std::vector<int> ids;
  std::vector<int> types;  // 1 in the second text of a pair.
  std::vector<int> lengths;
};

enum class WantedTokens : std::uint8_t { all, first_of_each_text };

class Bert {
 public:
  static constexpr SettingKey kEpsilon{"layer_norm_eps", "attention.layer_norm_epsilon"};

  static bool runs(const Checkpoint& checkpoint) { return checkpoint.architecture == "bert"; }
  static void require_runs(const Checkpoint& checkpoint);   // Another architecture is refused by name.
  static std::string gguf_name(const std::string& stored);  // Empty for a tensor that only training uses.
  static float epsilon(const ModelSettings& settings);

  Bert(Ops& ops, const Checkpoint& checkpoint, Precision precision);

  int width() const { return width_; }
  int vocabulary_size() const { return words_->outputs; }
  int max_tokens() const { return positions_.rows; }
  bool has_classifier() const { return classifier_.has_value(); }

  // The last hidden states of the wanted tokens. No text is longer than `max_tokens`.
  Tensor operator()(Ops& ops, const TokenBatch& batch, WantedTokens wanted) const;

  // One score for each text, from the hidden state of its first token.
  Tensor classify(Ops& ops, Tensor firsts) const;

 private:
  struct Block {
    Linear qkv, attention_out;
    Norm attention_norm;
    Linear up, down;
    Norm mlp_norm;
  };

  struct Classifier {
    Linear pooler, out;
  };

  Block read_block(const Weights& block, int hidden, float epsilon) const;
  void read_classifier(const Weights& weights, const std::string& file);

  int width_;
  Matrix words_;
  Buffer positions_, types_;
  Norm embedding_norm_;
  std::vector<Block> blocks_;
  Activation activation_;
  UncachedForm attention_;
  std::optional<Classifier> classifier_;
};

}  // namespace myna
