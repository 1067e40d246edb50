// A voice is encoded once, so each layer is loaded as it is used, and statistics over time are taken on the host.

#include "tts/qwen/speaker_encoder.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "dsp/mel_spectrogram.h"

namespace myna {
namespace {

constexpr MelShape kMel{.rate = 24000, .window = 1024, .hop = 256, .bands = 128};
constexpr int kBlocks = 3;
constexpr int kGroups = 8;       // Of Res2Net.
constexpr int kLeastFrames = 5;  // The widest dilation mirrors 4.
constexpr int kMostChannels = 4096;

// The indices of a sequence that is mirrored at both ends.
std::vector<int> mirrored(int length, int padding) {
  std::vector<int> indices;
  for (int i = -padding; i < length + padding; ++i) indices.push_back(i < length ? std::abs(i) : 2 * (length - 1) - i);
  return indices;
}

Tensor log_mel(Ops& ops, std::span<const float> samples) {
  const MelSpectrogram mel(ops, kMel);
  std::vector<float> padded;
  for (const int i : mirrored(static_cast<int>(samples.size()), (kMel.window - kMel.hop) / 2))
    padded.push_back(samples[i]);
  const Tensor powers = mel.bin_powers(ops, padded);
  std::vector<float> values = ops.download(powers);
  for (float& value : values) value = std::sqrt(value + 1e-9F);
  values = ops.download(mel.bands(ops, ops.upload(values, powers.columns)));
  for (float& value : values) value = std::log(std::max(value, 1e-5F));
  return ops.upload(values, kMel.bands);
}

// One row: each channel's mean over time, and then each one's deviation. A softmax of `scores`, if there are any,
// weights the rows.
Tensor statistics(Ops& ops, Tensor x, Tensor scores = {}) {
  const std::vector<float> values = ops.download(x);
  const std::vector<float> logits = scores.empty() ? std::vector<float>(values.size()) : ops.download(scores);
  std::vector<float> result(2 * x.columns);
  for (int channel = 0; channel < x.columns; ++channel) {
    float highest = logits[channel];
    for (std::size_t i = channel; i < values.size(); i += x.columns) highest = std::max(highest, logits[i]);
    double total = 0, sum = 0, squares = 0;
    for (std::size_t i = channel; i < values.size(); i += x.columns) {
      const double weight = std::exp(logits[i] - highest);
      total += weight;
      sum += weight * values[i];
      squares += weight * values[i] * values[i];
    }
    const double mean = sum / total;
    result[channel] = static_cast<float>(mean);
    result[x.columns + channel] = static_cast<float>(std::sqrt(std::max(squares / total - mean * mean, 1e-12)));
  }
  return ops.upload(result, 2 * x.columns);
}

int outputs_of(const Weights& weights, std::string_view name) { return weights[name].rows("weight", kMostChannels); }

Tensor pointwise(Ops& ops, Tensor x, const Weights& weights, std::string_view name, int outputs,
                 Activation activation) {
  return ops.linear(x, weights.linear(name, {x.columns, outputs}), {.activation = activation});
}

Tensor tdnn(Ops& ops, Tensor x, const Weights& layer, int outputs, int taps, int dilation) {
  const Tensor padded = ops.gather_rows(x, ops.upload_table(mirrored(x.rows, dilation * (taps - 1) / 2)));
  return ops.conv1d(padded, layer.conv1d("conv", {x.columns, outputs, taps}), {.taps = taps, .dilation = dilation},
                    {.activation = Activation::relu});
}

// In place. Each group of channels but the first is filtered, from the third on with the result of the one before.
void res2net(Ops& ops, Tensor x, const Weights& layers, int dilation) {
  const int width = x.columns / kGroups;
  for (int i = 1; i < kGroups; ++i) {
    const Tensor group = x.slice_columns(i * width, width);
    if (i > 1) ops.add(group, x.slice_columns((i - 1) * width, width));
    ops.copy(tdnn(ops, group, layers[i - 1], width, 3, dilation), group);
  }
}

Tensor block(Ops& ops, Tensor x, const Weights& weights, int dilation) {
  const int width = x.columns;
  const Tensor inner = pointwise(ops, x, weights, "tdnn1.conv", width, Activation::relu);
  res2net(ops, inner, weights["res2net_block.blocks"], dilation);

  const Linear last = weights.linear("tdnn2.conv", {width, width});
  const Tensor mean =
      statistics(ops, ops.linear(inner, last, {.activation = Activation::relu})).slice_columns(0, width);
  const Weights excite = weights["se_block"];
  const Tensor squeezed = pointwise(ops, mean, excite, "conv1", outputs_of(excite, "conv1"), Activation::relu);
  const Tensor gate = pointwise(ops, squeezed, excite, "conv2", width, Activation::sigmoid);
  return ops.linear(inner, last, {.activation = Activation::relu, .gate = gate.repeated(x.rows), .residual = x});
}

Tensor attentive_statistics(Ops& ops, Tensor x, const Weights& weights) {
  const Tensor in_context = ops.temporary(x.rows, 3 * x.columns);
  ops.copy(x, in_context.slice_columns(0, x.columns));
  ops.copy(statistics(ops, x).repeated(x.rows), in_context.slice_columns(x.columns, 2 * x.columns));
  const Tensor hidden =
      pointwise(ops, in_context, weights, "tdnn.conv", outputs_of(weights, "tdnn.conv"), Activation::relu);
  ops.activate(hidden, Activation::tanh);
  return statistics(ops, x, pointwise(ops, hidden, weights, "conv", x.columns, Activation::none));
}

}  // namespace

std::vector<float> encode_speaker(Ops& ops, const Weights& weights, int vector_size, std::span<const float> samples) {
  require(std::ssize(samples) >= kLeastFrames * kMel.hop, "the clip has {} samples, expected at least {}",
          samples.size(), kLeastFrames * kMel.hop);
  const ScratchScope scratch(ops);
  const int width = outputs_of(weights, "blocks.0.conv");
  Tensor x = tdnn(ops, log_mel(ops, samples), weights["blocks"][0], width, 5, 1);
  const Tensor joined = ops.temporary(x.rows, kBlocks * width);
  for (int i = 0; i < kBlocks; ++i) {
    x = block(ops, x, weights["blocks"][i + 1], /*dilation=*/i + 2);
    ops.copy(x, joined.slice_columns(i * width, width));
  }
  x = pointwise(ops, joined, weights, "mfa.conv", joined.columns, Activation::relu);
  x = attentive_statistics(ops, x, weights["asp"]);
  return ops.download(pointwise(ops, x, weights, "fc", vector_size, Activation::none));
}

}  // namespace myna
