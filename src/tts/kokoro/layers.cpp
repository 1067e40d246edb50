#include "tts/kokoro/layers.h"

#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

namespace myna::kokoro {
namespace {

constexpr int kBlockTaps = 3;

std::vector<int> first_integers(int count) {
  std::vector<int> integers(count);
  std::iota(integers.begin(), integers.end(), 0);
  return integers;
}

Table<const int> upload_reversed(Ops& ops, std::span<const int> rows) {
  return ops.upload_table(std::vector(rows.rbegin(), rows.rend()));
}

Tensor each_row_twice(Ops& ops, Tensor x) {
  std::vector<int> rows = first_integers(2 * x.rows);
  for (int& row : rows) row /= 2;
  return ops.gather_rows(x, ops.upload_table(rows));
}

}  // namespace

Tensor join_columns(Ops& ops, std::initializer_list<Tensor> parts) {
  int columns = 0;
  for (const Tensor& part : parts) columns += part.columns;
  const Tensor joined = ops.temporary(parts.begin()->rows, columns);
  for (int first = 0; const Tensor& part : parts) {
    ops.copy(part, joined.slice_columns(first, part.columns));
    first += part.columns;
  }
  return joined;
}

Buffer kept(Ops& ops, Tensor x) {
  Buffer copy = ops.zeros(x.rows, x.columns);
  ops.copy(x, copy);
  return copy;
}

// The layer gives the deviation less 1.
StyleTarget::StyleTarget(const Weights& weights, int channels) {
  std::vector<float> bias = weights.floats("fc.bias", {2 * channels});
  for (float& value : std::span(bias).first(channels)) value += 1;
  layer_ = {weights.matrix("fc.weight", 2 * channels, kStyleWidth), weights.tensor_of(bias, 2 * channels)};
}

Tensor StyleTarget::operator()(Ops& ops, Tensor style) const {
  return ops.linear(style, layer_).reshaped(layer_.weights->outputs / 2);
}

Prologue StyleTarget::adain(Ops& ops, Tensor x, Tensor style, Prologue activation) const {
  activation.affine = ops.instance_norm(x, (*this)(ops, style));
  return activation;
}

// A GPU keeps the recurrent weights in float32.
BidirectionalLstm::BidirectionalLstm(const Weights& weights, int in, int out)
    : layer_(LstmWeights::from_onnx(weights, in, out / 2, Precision::f32)) {}

Tensor BidirectionalLstm::operator()(Ops& ops, Tensor x, const Prologue& prologue) const {
  return (*this)(ops, x, first_integers(x.rows), prologue);
}

Tensor BidirectionalLstm::operator()(Ops& ops, Tensor x, std::span<const int> rows, const Prologue& prologue) const {
  const int width = layer_.forward->inputs;
  const auto run = [&](Tensor gates, Table<const int> order, const Matrix& recurrent) {
    return ops.lstm(ops.gather_rows(gates, order), recurrent, ops.upload(std::vector<float>(2 * width), width));
  };
  const auto [forward_gates, backward_gates] = ops.conv1d(prologue, x, layer_.input, {}).split_columns<2>();
  const Tensor forward = run(forward_gates, ops.upload_table(rows), layer_.forward);
  const Tensor backward = run(backward_gates, upload_reversed(ops, rows), layer_.backward);
  return join_columns(ops, {forward, ops.gather_rows(backward, upload_reversed(ops, first_integers(backward.rows)))});
}

StyledBlock::StyledBlock(const Weights& weights, int in, int out, Rows rows)
    : first_norm_(weights["norm1"], in),
      second_norm_(weights["norm2"], out),
      first_(weights.conv1d("conv1", {in, out, kBlockTaps}, FilterUse::whole)),
      second_(weights.conv1d("conv2", {out, out, kBlockTaps}, FilterUse::whole)) {
  if (in != out) shortcut_ = weights.linear("conv1x1", {in, out, Bias::none});
  if (rows == Rows::doubled) upsampler_ = weights.depthwise_conv("pool", in, kBlockTaps);
}

// A transposed convolution with a stride of 2, in which tap k carries input row i to output row 2i + k - 1.
Tensor StyledBlock::upsample(Ops& ops, Tensor x) const {
  std::vector<int> sources;
  for (int row = 0; row < x.rows; ++row)
    sources.insert(sources.end(), {-1, row, -1, row + 1 < x.rows ? row + 1 : -1, -1, row});
  return ops.gathered_conv(x, *upsampler_, ops.upload_table(sources));
}

Tensor StyledBlock::operator()(Ops& ops, Tensor x, Tensor style) const {
  const Tensor out = ops.temporary(upsampler_ ? 2 * x.rows : x.rows, second_.weights->outputs);
  const ScratchScope scratch(ops);
  Tensor shortcut = shortcut_ ? ops.linear(x, *shortcut_) : x;
  Prologue prologue = first_norm_.adain(ops, x, style, kLeaky);
  if (upsampler_) {
    shortcut = each_row_twice(ops, shortcut);
    x = upsample(ops, ops.apply_prologue(std::exchange(prologue, {}), x));
  }
  x = ops.conv1d(prologue, x, first_, centered(kBlockTaps));
  ops.conv1d(second_norm_.adain(ops, x, style, kLeaky), x, second_, centered(kBlockTaps), {.residual = shortcut}, out);
  ops.scale(out, 1 / std::numbers::sqrt2_v<float>);
  return out;
}

}  // namespace myna::kokoro
