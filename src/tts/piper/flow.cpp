#include "tts/piper/flow.h"

#include <algorithm>
#include <utility>

namespace myna::piper {
namespace {

constexpr int kLayers = 4;
constexpr int kTaps = 5;

// Its added outputs are zeros, which start the sum of the skip connections.
Linear widened_pre(const Weights& layer, int width, bool flipped) {
  const int half = width / 2;
  std::vector<float> rows = layer.floats("weight", {width, half});
  std::vector<float> bias = layer.floats("bias", {width});
  for (auto row = rows.begin(); flipped && row != rows.end(); row += half) std::reverse(row, row + half);
  rows.resize(2 * rows.size());
  bias.resize(2 * bias.size());
  return layer.linear_of(rows, half, bias);
}

// Running the flow backwards subtracts the shift.
Linear negated_post(const Weights& layer, int width, bool flipped) {
  const int half = width / 2;
  const std::vector<float> stored_rows = layer.floats("weight", {half, width});
  const std::vector<float> stored_bias = layer.floats("bias", {half});
  std::vector<float> rows, bias;
  for (int output = 0; output < half; ++output) {
    const int stored = flipped ? half - 1 - output : output;
    for (int i = 0; i < width; ++i) rows.push_back(-stored_rows[stored * width + i]);
    bias.push_back(-stored_bias[stored]);
  }
  return layer.linear_of(rows, width, bias);
}

}  // namespace

Flow::WaveLayer::WaveLayer(const Weights& weights, int index, int width, int speaker_width)
    : signal{weights["in_layers"][index].conv1d("signal", {width, width, kTaps}, FilterUse::whole), kTaps},
      gate{weights["in_layers"][index].conv1d("gate", {width, width, kTaps}, FilterUse::whole), kTaps} {
  const auto speaker_bias = [&](int part) {
    const RowChoice rows = RowChoice::range(part * width, width);
    return SpeakerBias(weights, speaker_width, {.name = "cond_layer", .out = 2 * kLayers * width, .rows = rows});
  };
  signal_bias = speaker_bias(2 * index);
  gate_bias = speaker_bias(2 * index + 1);
  const int outputs = index + 1 < kLayers ? 2 * width : width;
  out = weights["res_skip_layers"].linear(std::to_string(index), {.in = width, .out = outputs});
}

Tensor Flow::WaveLayer::operator()(ChunkedPass& pass, Tensor state, Tensor speaker) const {
  Ops& ops = pass.ops();
  Window window = pass.window(state, signal);
  const Tensor next = window.centre;
  window.rows = window.rows.split_columns<2>().front();
  const Tensor openness = pass.convolve(
      {}, window, gate.filter, {.activation = Activation::sigmoid, .addend = gate_bias(ops, speaker, next.rows)});
  const Tensor gated =
      pass.convolve({}, window, signal.filter,
                    {.activation = Activation::tanh, .gate = openness, .addend = signal_bias(ops, speaker, next.rows)});
  ops.add_linear(next.slice_columns(next.columns - out.weights->outputs, out.weights->outputs), gated, out);
  return next;
}

Flow::Coupling::Coupling(const Weights& weights, int width, int speaker_width, bool flip)
    : flipped(flip), pre(widened_pre(weights["pre"], width, flip)), post(negated_post(weights["post"], width, flip)) {
  for (int i = 0; i < kLayers; ++i) layers.emplace_back(weights["enc"], i, width, speaker_width);
}

Tensor Flow::Coupling::operator()(ChunkedPass& pass, Tensor z, Tensor speaker) const {
  const int read = flipped ? 1 : 0;
  Tensor state = pass.ops().linear(z.split_columns<2>()[read], pre);
  for (const WaveLayer& layer : layers) state = layer(pass, state, speaker);
  z = pass.delay(z, state.rows);
  pass.ops().add_linear(z.split_columns<2>()[1 - read], state.split_columns<2>().back(), post);
  return z;
}

Flow::Flow(const Weights& weights, int width, int speaker_width) {
  for (const int index : {6, 4, 2, 0}) {
    const bool flipped = couplings_.size() % 2 == 0;
    couplings_.emplace_back(weights["flows"][index], width, speaker_width, flipped);
  }
}

Tensor Flow::operator()(ChunkedPass& pass, Tensor z, Tensor speaker) const {
  for (const Coupling& coupling : couplings_) z = coupling(pass, z, speaker);
  return z;
}

}  // namespace myna::piper
