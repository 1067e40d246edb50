#include "tts/piper/text_encoder.h"

#include <cmath>

namespace myna::piper {
namespace {

constexpr int kBlocks = 6;
constexpr int kHeads = 2;
constexpr int kRelativePlaces = 9;
constexpr int kMaxSymbols = 1 << 16;
constexpr int kMaxHidden = 1 << 13;
constexpr ConvShape kMlpShape{.taps = 3, .left_padding = 1, .right_padding = 1};

Matrix scaled_embedding(const Weights& weights, int width) {
  std::vector<float> rows = weights.floats("emb.weight", {weights.rows("emb.weight", kMaxSymbols), width});
  for (float& value : rows) value *= std::sqrt(static_cast<float>(width));
  return weights.linear_of(rows, width).weights;
}

}  // namespace

TextEncoder::Block::Block(const Weights& weights, int index, int width) {
  const Weights attention = weights["attn_layers"][index];
  qkv = attention.joined_linear(width, {{"conv_q", width}, {"conv_k", width}, {"conv_v", width}});
  positions = {attention.tensor("emb_rel_k", kRelativePlaces, width / kHeads),
               attention.tensor("emb_rel_v", kRelativePlaces, width / kHeads)};
  attention_out = attention.linear("conv_o", {.in = width, .out = width});
  attention_norm = weights["norm_layers_1"].layer_norm(std::to_string(index), width);

  const Weights mlp = weights["ffn_layers"][index];
  const int hidden = mlp.rows("conv_1.weight", kMaxHidden);
  up = mlp.conv1d("conv_1", {.in = width, .out = hidden, .taps = kMlpShape.taps});
  down = mlp.conv1d("conv_2", {.in = hidden, .out = width, .taps = kMlpShape.taps});
  mlp_norm = weights["norm_layers_2"].layer_norm(std::to_string(index), width);
}

void TextEncoder::Block::operator()(Ops& ops, Tensor x) const {
  const ScratchScope scratch(ops);
  const auto [q, k, v] = ops.linear(x, qkv).split_columns<3>();
  ops.add_linear(x, ops.relative_attention(q, k, v, positions), attention_out);
  const Tensor attended = ops.normalize(x, attention_norm);

  const Tensor hidden = ops.conv1d(attended, up, kMlpShape, {.activation = Activation::relu});
  ops.copy(ops.normalize(ops.conv1d(hidden, down, kMlpShape, {.residual = attended}), mlp_norm), x);
}

TextEncoder::TextEncoder(const Weights& weights, int width)
    : embedding_(scaled_embedding(weights, width)), to_prior_(weights.linear("proj", {.in = width, .out = 2 * width})) {
  for (int i = 0; i < kBlocks; ++i) blocks_.emplace_back(weights["encoder"], i, width);
}

TextEncoder::Output TextEncoder::operator()(Ops& ops, std::span<const int> ids) const {
  const Tensor x = ops.look_up(embedding_, ops.upload_table(ids));
  for (const Block& block : blocks_) block(ops, x);
  return {.hidden = x, .prior = ops.linear(x, to_prior_)};
}

}  // namespace myna::piper
