#include "tts/kokoro/decoder.h"

namespace myna::kokoro {
namespace {

constexpr int kTextLayers = 3;
constexpr int kTextTaps = 5;
constexpr int kDecoderBlocks = 4;
constexpr ConvShape kHalving{.taps = 3, .stride = 2, .left_padding = 1, .right_padding = 1};

}  // namespace

TextEncoder::TextEncoder(const Weights& weights, int symbols, int width)
    : embedding_(weights.tensor("embedding.weight", symbols, width)), lstm_(weights["lstm"], width, width) {
  for (int i = 0; i < kTextLayers; ++i) {
    const Weights layer = weights["cnn"][i];
    layers_.push_back({layer.conv1d("0", {width, width, kTextTaps}, FilterUse::whole), layer.layer_norm("1", width)});
  }
}

// A layer's activation is the prologue of the next.
Tensor TextEncoder::operator()(Ops& ops, std::span<const int> ids) const {
  Tensor x = ops.gather_rows(embedding_, ops.upload_table(ids));
  for (const Layer& layer : layers_) {
    const Prologue prologue = &layer == &layers_.front() ? Prologue() : kLeaky;
    x = ops.normalize(ops.conv1d(prologue, x, layer.filter, centered(kTextTaps)), layer.norm);
  }
  return lstm_(ops, x, kLeaky);
}

Decoder::Decoder(const Weights& weights, int width)
    : pitch_filter_(weights.in(Precision::f32).conv1d("F0_conv", {1, 1, kHalving.taps})),
      energy_filter_(weights.in(Precision::f32).conv1d("N_conv", {1, 1, kHalving.taps})),
      text_summary_(weights.linear("asr_res.0", {width, width / 8})),
      first_(weights["encode"], width + 2, 2 * width) {
  const int joined = 2 * width + width / 8 + 2;
  for (int i = 0; i + 1 < kDecoderBlocks; ++i) blocks_.emplace_back(weights["decode"][i], joined, 2 * width);
  blocks_.emplace_back(weights["decode"][kDecoderBlocks - 1], joined, width, StyledBlock::Rows::doubled);
}

Tensor Decoder::operator()(Ops& ops, Tensor text, const Contours& contours, Tensor style) const {
  const Tensor pitch = ops.conv1d(contours.pitch, pitch_filter_, kHalving);
  const Tensor energy = ops.conv1d(contours.energy, energy_filter_, kHalving);
  const Tensor summary = ops.linear(text, text_summary_);
  Tensor x = first_(ops, join_columns(ops, {text, pitch, energy}), style);
  for (const StyledBlock& block : blocks_) x = block(ops, join_columns(ops, {x, summary, pitch, energy}), style);
  return x;
}

}  // namespace myna::kokoro
