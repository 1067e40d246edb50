#include "tts/kokoro/albert.h"

#include <array>

#include "core/error.h"
#include "tts/kokoro/layers.h"

namespace myna::kokoro {
namespace {

constexpr int kLayers = 12;
constexpr int kHeadSize = 64;
constexpr float kEpsilon = 1e-12F;

}  // namespace

Albert::Albert(const Weights& weights, int symbols) {
  const Weights embeddings = weights["embeddings"];
  const int narrow = embeddings.rows("LayerNorm.bias", kMaxWidth);
  words_ = embeddings.tensor("word_embeddings.weight", symbols, narrow);
  positions_ = embeddings.tensor("position_embeddings.weight", kPositions, narrow);
  types_ = embeddings.tensor("token_type_embeddings.weight", 2, narrow);
  embedding_norm_ = embeddings.layer_norm("LayerNorm", narrow, kEpsilon);

  const Weights encoder = weights["encoder"].transposed();
  const Weights layer = encoder["albert_layer_groups.0.albert_layers.0"];
  const int width = layer.rows("ffn_output.bias", kMaxWidth);
  const int hidden = layer.rows("ffn.bias", kMaxWidth);
  require(width % kHeadSize == 0, "Kokoro's ALBERT is {} wide, expected a multiple of {}", width, kHeadSize);
  widening_ = encoder.linear("embedding_hidden_mapping_in", {narrow, width});
  qkv_ = layer["attention"].joined_linear(width, {{"query", width}, {"key", width}, {"value", width}});
  attention_out_ = layer.linear("attention.dense", {width, width});
  attention_norm_ = layer.layer_norm("attention.LayerNorm", width, kEpsilon);
  up_ = layer.linear("ffn", {width, hidden});
  down_ = layer.linear("ffn_output", {hidden, width});
  output_norm_ = layer.layer_norm("full_layer_layer_norm", width, kEpsilon);
}

Tensor Albert::operator()(Ops& ops, std::span<const int> ids) const {
  const Tensor embedded = ops.gather_rows(words_, ops.upload_table(ids));
  ops.add(embedded, types_.repeated(embedded.rows));
  ops.add(embedded, positions_.slice_rows(0, embedded.rows));
  const Tensor x = ops.linear(ops.normalize(embedded, embedding_norm_), widening_);
  for (int layer = 0; layer < kLayers; ++layer) {
    const ScratchScope scratch(ops);
    const auto [queries, keys, values] = ops.linear(x, qkv_).split_columns<3>();
    ops.add_linear(x, ops.attention(queries, keys, values, std::array{x.rows}, {kHeadSize}), attention_out_);
    const Tensor attended = ops.normalize(x, attention_norm_);
    ops.add_linear(attended, ops.linear(attended, up_, {Activation::gelu_tanh}), down_);
    ops.normalize(attended, output_norm_, x);
  }
  return x;
}

}  // namespace myna::kokoro
