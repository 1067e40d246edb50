#include "asr/parakeet/encoder.h"

#include <fmt/format.h>

#include <cmath>

#include "core/transposed.h"
#include "nn/batch_norm.h"

namespace myna {
namespace {

// [2 reach + 1, width]: the sinusoids of each distance from a key to its query, from the greatest down.
std::vector<float> offset_waves(int width) {
  constexpr int kReach = ParakeetConfig::kMaxFrames - 1;
  std::vector<float> frequencies;
  for (int i = 0; i < width; i += 2) frequencies.push_back(static_cast<float>(std::pow(1e4, -1.0 * i / width)));
  std::vector<float> waves;
  for (int distance = kReach; distance >= -kReach; --distance) {
    for (const float frequency : frequencies) {
      const float angle = static_cast<float>(distance) * frequency;
      waves.insert(waves.end(), {std::sin(angle), std::cos(angle)});
    }
  }
  return waves;
}

// For each frame, the frames of its own window that lie under the taps of a centred filter.
std::vector<int> neighbours_within(std::span<const int> lengths, int taps) {
  std::vector<int> sources;
  for (int first = 0; const int length : lengths) {
    for (int frame = 0; frame < length; ++frame) {
      for (int other = frame - taps / 2; other <= frame + taps / 2; ++other)
        sources.push_back(other >= 0 && other < length ? first + other : -1);
    }
    first += length;
  }
  return sources;
}

DepthwiseFilter filter_with_batch_norm(const Weights& conv, Ops& ops, int width, int taps) {
  const BatchNorm norm(conv["batch_norm"], width);
  const std::vector<float> filter = norm.folded_into(conv.floats("depthwise_conv.weight", {width, taps}));
  return {ops.constant(transposed(filter, width), width), ops.constant(norm.shift, width)};
}

}  // namespace

ParakeetEncoder::FeedForward::FeedForward(const Weights& block, std::string_view name, int width)
    : norm(block.layer_norm(fmt::format("norm_{}", name), width)),
      up(block[name].linear("linear1", {.in = width, .out = 4 * width, .bias = Bias::none})),
      down(block[name].linear("linear2", {.in = 4 * width, .out = width, .bias = Bias::none})) {}

ParakeetEncoder::Attention::Attention(const Weights& block, Ops& ops, Tensor offset_waves, const ParakeetConfig& config)
    : norm(block.layer_norm("norm_self_att", config.width)) {
  const int width = config.width;
  const int head_size = width / config.heads;
  const Weights layer = block["self_attn"];
  const LinearShape square{.in = width, .out = width, .bias = Bias::none};
  qkv = layer.joined_linear(
      width, {{"linear_q", width, Bias::none}, {"linear_k", width, Bias::none}, {"linear_v", width, Bias::none}});
  out = layer.linear("linear_out", square);

  // The offsets' keys do not depend on the speech, so they are worked out once.
  const ScratchScope scratch(ops);
  const std::vector<float> keys = ops.download(ops.linear(offset_waves, layer.linear("linear_pos", square)));
  const auto bias = [&](std::string_view name) {
    return ops.constant(layer.floats(name, {config.heads, head_size}), width);
  };
  offsets = {.keys = ops.constant(transposed(keys, offset_waves.rows), offset_waves.rows),
             .content_bias = bias("pos_bias_u"),
             .offset_bias = bias("pos_bias_v"),
             .head_size = head_size};
}

void ParakeetEncoder::Attention::operator()(Ops& ops, Tensor x, std::span<const int> lengths) const {
  const ScratchScope scratch(ops);
  const auto [q, k, v] = ops.project(x, {norm, qkv}).split_columns<3>();
  ops.add_linear(x, ops.offset_attention(q, k, v, lengths, offsets), out);
}

ParakeetEncoder::Convolution::Convolution(const Weights& block, Ops& ops, const ParakeetConfig& config)
    : norm(block.layer_norm("norm_conv", config.width)) {
  const int width = config.width;
  const Weights conv = block["conv"];
  const auto half = [&](int first) {
    return conv.joined_linear(width, {{"pointwise_conv1", 2 * width, Bias::none, RowChoice::range(first, width)}});
  };
  value = half(0);
  gate = half(width);
  depthwise = filter_with_batch_norm(conv, ops, width, config.conv_taps);
  out = conv.linear("pointwise_conv2", {.in = width, .out = width, .bias = Bias::none});
}

void ParakeetEncoder::Convolution::operator()(Ops& ops, Tensor x, Table<const int> neighbours) const {
  const ScratchScope scratch(ops);
  const Tensor gated = ops.project(x, {norm, gate, Activation::sigmoid, &value});
  ops.add_linear(x, ops.gathered_conv(gated, depthwise, neighbours, Activation::silu), out);
}

ParakeetEncoder::ParakeetEncoder(const Weights& weights, Ops& ops, const ParakeetConfig& config)
    : taps_(config.conv_taps), halves_(ops.constant(std::vector(config.width, 0.5F), config.width)) {
  const ScratchScope scratch(ops);
  const Tensor waves = ops.upload(offset_waves(config.width), config.width);
  for (int layer = 0; layer < config.layers; ++layer) {
    const Weights block = weights[layer];
    blocks_.push_back({{block, "feed_forward1", config.width},
                       {block, ops, waves, config},
                       {block, ops, config},
                       {block, "feed_forward2", config.width},
                       block.layer_norm("norm_out", config.width)});
    weights.release_file();
  }
}

void ParakeetEncoder::operator()(Ops& ops, Tensor x, std::span<const int> lengths) const {
  const ScratchScope scratch(ops);
  const Table<const int> neighbours = ops.upload_table(neighbours_within(lengths, taps_));
  for (const Block& block : blocks_) {
    const ScratchScope block_scratch(ops);
    const Tensor sum = add_half(ops, x, block.first);
    block.attention(ops, sum, lengths);
    block.convolution(ops, sum, neighbours);
    ops.normalize(add_half(ops, sum, block.second), block.norm, x);
  }
}

Tensor ParakeetEncoder::add_half(Ops& ops, Tensor x, const FeedForward& feed_forward) const {
  const Tensor hidden = ops.project(x, {feed_forward.norm, feed_forward.up, Activation::silu});
  return ops.linear(hidden, feed_forward.down, {.gate = halves_.repeated(x.rows), .residual = x});
}

}  // namespace myna
