#pragma once

#include <optional>
#include <string>
#include <vector>

#include "llm/embedding/text_encoder.h"

namespace myna {

// BERT; RoBERTa and XLM-RoBERTa, whose positions start later; and MPNet, which also scores keys by their distance.
class Bert final : public TextEncoder {
 public:
  static constexpr SettingKey kEpsilon{"layer_norm_eps", "attention.layer_norm_epsilon"};

  static bool runs(const Checkpoint& checkpoint);
  static std::string gguf_name(const std::string& stored);  // Empty for a tensor that only training uses.
  static float epsilon(const ModelSettings& settings);
  static int first_position(const Checkpoint& checkpoint);

  Bert(const Checkpoint& checkpoint, const Weights& weights, const UncachedForm& attention);

  int width() const override { return width_; }
  int vocabulary_size() const override { return words_->outputs; }
  int max_tokens() const override { return positions_.rows - first_position_; }
  bool has_classifier() const override { return classifier_.has_value(); }

  Tensor hidden_states(Ops& ops, const TokenBatch& batch, WantedTokens wanted) const override;
  Tensor scores(Ops& ops, const TokenBatch& batch) const override;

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
  Tensor embed(Ops& ops, const TokenBatch& batch) const;

  int width_;
  int first_position_;
  Matrix words_;
  Buffer positions_, types_, distance_bias_;
  Norm embedding_norm_;
  std::vector<Block> blocks_;
  Activation activation_;
  UncachedForm attention_;
  std::optional<Classifier> classifier_;
};

}  // namespace myna
