#include "asr/speakers/networks/segmenter.h"

#include "core/error.h"

namespace myna {
namespace {

constexpr int kLayers = 4;
constexpr int kWidth = 128;  // Of one direction of the LSTM, and of the layers after it.

Weights weights_in(const ModelFile& file, Ops& ops, Precision precision) {
  require(file.tensors.contains("sincnet.wav_norm1d.weight"),
          "{} is not pyannote's segmentation network, which is the only kind of segmenter that Myna runs", file.name);
  return {ops, file, precision};
}

// Frame `frame` of every window, out of [windows, frames, channels].
Tensor across_windows(Tensor x, int frame) {
  return {x.row(frame), x.rows / Segmenter::kFrames, x.columns, x.stride * Segmenter::kFrames};
}

enum class Direction : std::uint8_t { forward, backward };

void run_lstm(Ops& ops, Tensor gates, const Linear& recurrent, Direction direction, Tensor out) {
  const std::vector<float> zeros(gates.rows / Segmenter::kFrames * kWidth);
  const Tensor cells = ops.upload(zeros, kWidth);
  Tensor hidden = ops.upload(zeros, kWidth);
  for (int step = 0; step < Segmenter::kFrames; ++step) {
    const ScratchScope scratch(ops);
    const int frame = direction == Direction::forward ? step : Segmenter::kFrames - 1 - step;
    const Tensor sums = ops.linear(hidden, recurrent, {.residual = across_windows(gates, frame)});
    hidden = across_windows(out, frame);
    ops.copy(ops.lstm_step(sums, cells), hidden);
  }
}

}  // namespace

Segmenter::Segmenter(Ops& ops, const ModelFile& file, Precision precision)
    : Segmenter(weights_in(file, ops, precision), file.string("format") == "onnx", precision) {}

Segmenter::Segmenter(const Weights& weights, bool is_onnx, Precision precision) : sinc_net_(weights) {
  const Weights lstm = weights["lstm"];
  for (int layer = 0; layer < kLayers; ++layer) {
    const int in = layer == 0 ? SincNet::kWidth : 2 * kWidth;
    lstm_.push_back(is_onnx ? LstmWeights::from_onnx(layer == 0 ? lstm : lstm[layer], in, kWidth, precision)
                            : LstmWeights::from_pytorch(lstm, layer, in, kWidth));
  }
  const Weights head = is_onnx ? weights.transposed() : weights;
  first_ = head.linear("linear.0", {2 * kWidth, kWidth});
  second_ = head.linear("linear.1", {kWidth, kWidth});
  classifier_ = head.linear("classifier", {kWidth, kSets});
  for (const std::string_view of_the_graph : {"/", "onnx::"}) weights.ignore(of_the_graph);
  weights.require_all_used();
}

std::vector<float> Segmenter::operator()(Ops& ops, std::span<const std::span<const float>> windows) const {
  const ScratchScope scratch(ops);
  const Tensor hidden = ops.temporary(static_cast<int>(windows.size()) * kFrames, 2 * kWidth);
  Tensor x = hidden.slice_columns(0, SincNet::kWidth);
  for (int i = 0; i < std::ssize(windows); ++i) sinc_net_(ops, windows[i], x.slice_rows(i * kFrames, kFrames));

  for (const LstmWeights& layer : lstm_) {
    const ScratchScope of_layer(ops);
    const auto [forward_gates, backward_gates] = ops.linear(x, layer.input).split_columns<2>();
    const auto [forward, backward] = hidden.split_columns<2>();
    run_lstm(ops, forward_gates, {layer.forward}, Direction::forward, forward);
    run_lstm(ops, backward_gates, {layer.backward}, Direction::backward, backward);
    x = hidden;
  }

  x = ops.conv1d(kLeakyRelu, ops.linear(x, first_), second_, {});
  x = ops.conv1d(kLeakyRelu, x, classifier_, {});
  ops.softmax(x);
  return ops.download(x);
}

}  // namespace myna
