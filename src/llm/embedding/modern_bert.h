#pragma once

#include <optional>
#include <string>
#include <vector>

#include "llm/embedding/text_encoder.h"

namespace myna {

class GgufBuilder;

// ModernBERT (arXiv 2412.13663): norms before the sublayers, RoPE, a gated MLP, and mostly local attention.
class ModernBert final : public TextEncoder {
 public:
  static bool runs(const Checkpoint& checkpoint);
  static std::string gguf_name(const std::string& stored);  // Empty for a tensor that only training uses.
  static void describe(const ModelSettings& settings, GgufBuilder& gguf);

  ModernBert(Ops& ops, const ModelSettings& settings, const Weights& weights, const UncachedForm& attention);

  int width() const override { return words_->inputs; }
  int vocabulary_size() const override { return words_->outputs; }
  int max_tokens() const override { return max_tokens_; }
  bool has_classifier() const override { return classifier_.has_value(); }

  Tensor hidden_states(Ops& ops, const TokenBatch& batch, WantedTokens wanted) const override;
  Tensor scores(Ops& ops, const TokenBatch& batch) const override;

 private:
  struct Block {
    Norm attention_norm;  // The first block has none.
    Linear qkv, attention_out;
    bool is_local = false;
    Norm mlp_norm;
    GatedLayers mlp;
  };

  struct Classifier {
    bool reads_mean = false;  // Of all tokens, in place of the first.
    Linear dense;
    Activation activation = Activation::gelu_erf;
    Norm norm;
    Linear out;
  };

  int max_tokens_;
  Matrix words_;
  Norm embedding_norm_, final_norm_;
  std::vector<Block> blocks_;
  Rotary global_rotary_, local_rotary_;
  UncachedForm global_, local_;
  std::optional<Classifier> classifier_;
};

}  // namespace myna
