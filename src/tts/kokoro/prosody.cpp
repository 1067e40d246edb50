#include "tts/kokoro/prosody.h"

#include <numeric>

namespace myna::kokoro {
namespace {

constexpr int kEncoderLayers = 3;
constexpr int kDurationBins = 50;

}  // namespace

DurationPredictor::DurationPredictor(const Weights& weights, int symbols, int width)
    : albert_(weights["bert"], symbols),
      narrowing_(weights.transposed().linear("bert_encoder", {albert_.width(), width})),
      lstm_(weights["predictor.lstm"], width + kStyleWidth, width),
      bins_(weights.transposed().linear("predictor.duration_proj.linear_layer", {width, kDurationBins})) {
  const Weights layers = weights["predictor.text_encoder.lstms"];
  for (int i = 0; i < kEncoderLayers; ++i)
    layers_.push_back({{layers[2 * i], width + kStyleWidth, width}, {layers[2 * i + 1], width}});
}

Tensor DurationPredictor::encode(Ops& ops, std::span<const int> ids, Tensor style) const {
  const auto with_style = [&](Tensor x) { return join_columns(ops, {x, style.repeated(x.rows)}); };
  Tensor x = with_style(ops.linear(albert_(ops, ids), narrowing_));
  for (const Layer& layer : layers_) {
    const Tensor target = layer.norm(ops, style);
    const Norm norm{.scale = {target.slice_rows(0, 1)}, .shift = {target.slice_rows(1, 1)}};
    x = with_style(ops.normalize(layer.lstm(ops, x), norm));
  }
  return x;
}

// Bin k holds the probability that the symbol lasts more than k frames.
std::vector<float> DurationPredictor::frames(Ops& ops, Tensor encoded) const {
  const std::vector<float> bins = ops.download(ops.linear(lstm_(ops, encoded), bins_, {Activation::sigmoid}));
  std::vector<float> sums;
  for (auto first = bins.begin(); first != bins.end(); first += kDurationBins)
    sums.push_back(std::accumulate(first, first + kDurationBins, 0.0F));
  return sums;
}

ContourPredictor::Branch::Branch(const Weights& weights, const std::string& name, int width)
    : blocks{{weights[name][0], width, width},
             {weights[name][1], width, width / 2, StyledBlock::Rows::doubled},
             {weights[name][2], width / 2, width / 2}},
      out(weights.linear(name + "_proj", {width / 2, 1})) {}

Tensor ContourPredictor::Branch::operator()(Ops& ops, Tensor x, Tensor style) const {
  for (const StyledBlock& block : blocks) x = block(ops, x, style);
  return ops.linear(x, out);
}

ContourPredictor::ContourPredictor(const Weights& weights, int width)
    : lstm_(weights["shared"], width + kStyleWidth, width),
      pitch_(weights, "F0", width),
      energy_(weights, "N", width) {}

Contours ContourPredictor::operator()(Ops& ops, Tensor encoded, std::span<const int> frame_ids, Tensor style) const {
  const Tensor x = lstm_(ops, encoded, frame_ids);
  return {pitch_(ops, x, style), energy_(ops, x, style)};
}

}  // namespace myna::kokoro
