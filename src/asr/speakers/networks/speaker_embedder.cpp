#include "asr/speakers/networks/speaker_embedder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "asr/options.h"
#include "core/error.h"
#include "nn/batch_norm.h"

namespace myna {
namespace {

constexpr MelShape kFilterBank{.rate = kSpeechRate,
                               .window = 400,
                               .hop = 160,
                               .bands = SpectrogramResNet::kBands,
                               .fft_size = 512,
                               .symmetric = true,
                               .recipe = MelRecipe::kaldi};

constexpr int kFirstWidth = 128;
constexpr int kFirstTaps = 5;
constexpr int kBottleneck = 128;
constexpr int kGrowth = 32;  // The channels that a dense layer adds.
constexpr int kSegmentRows = 100;
constexpr int kLargestEmbedding = 1024;

struct BlockShape {
  int layers, dilation;
};
constexpr auto kBlockShapes = std::to_array<BlockShape>({{12, 1}, {24, 2}, {16, 2}});

Weights weights_in(const ModelFile& file, Ops& ops, Precision precision) {
  require(file.tensors.contains("xvector.block1.tdnnd1.cam_layer.linear_local.weight"),
          "{} is not a PyTorch checkpoint of CAM++, which is the only kind of speaker model that Myna runs", file.name);
  return {ops, file, precision};
}

Prologue relu_after(Tensor norm) { return {.activation = InputActivation::leaky_relu, .slope = 0, .affine = norm}; }

// The stored filter takes each channel's bands side by side, and the front gives each band's channels so.
Linear read_time_delay(const Weights& layer) {
  constexpr int kChannels = SpectrogramResNet::kChannels, kBands = SpectrogramResNet::kOutputBands;
  const BatchNorm norm(layer["nonlinear.batchnorm"], kFirstWidth);
  const std::vector<float> stored =
      norm.folded_into(layer.floats("linear.weight", {kFirstWidth, kChannels * kBands, kFirstTaps}));
  std::vector<float> rows;
  for (int out = 0; out < kFirstWidth; ++out) {
    for (int tap = 0; tap < kFirstTaps; ++tap) {
      for (int i = 0; i < kBands * kChannels; ++i)
        rows.push_back(stored[((out * kChannels + i % kChannels) * kBands + i / kChannels) * kFirstTaps + tap]);
    }
  }
  return layer.linear_of(rows, kFirstTaps * kBands * kChannels, norm.shift);
}

Linear read_linear(const Weights& layer, int in, const BatchNorm& norm) {
  return layer.linear_of(norm.folded_into(layer.floats("weight", {std::ssize(norm.scale), in})), in, norm.shift);
}

}  // namespace

// A row's context is the mean of the whole utterance plus that of the row's own segment.
struct SpeakerEmbedder::Contexts {
  Contexts(Ops& ops, int rows) : ranges{{0, rows}} {
    std::vector<int> numbers(rows);
    for (int row = 0; row < rows; ++row) numbers[row] = row / kSegmentRows;
    segment_of_row = ops.upload_table(numbers);
    for (int first = 0; first < rows; first += kSegmentRows)
      ranges.push_back({first, std::min(kSegmentRows, rows - first)});
  }

  // [segments, channels]
  Tensor of(Ops& ops, Tensor x) const {
    const Tensor means = ops.pool(x, ranges, Statistic::mean);
    const Tensor contexts = means.slice_rows(1, means.rows - 1);
    ops.add(contexts, means.slice_rows(0, 1).repeated(contexts.rows));
    return contexts;
  }

  std::vector<RowRange> ranges;  // The utterance, and then its segments.
  Table<const int> segment_of_row;
};

SpeakerEmbedder::DenseLayer::DenseLayer(const Weights& layer, int in)
    : norm(BatchNorm(layer["nonlinear1.batchnorm"], in).as_affine(layer)),
      bottleneck(read_linear(layer["linear1"], in, BatchNorm(layer["nonlinear2.batchnorm"], kBottleneck))),
      local(layer.conv1d("cam_layer.linear_local", {kBottleneck, kGrowth, 3, Bias::none})),
      gate_down(layer.linear("cam_layer.linear1", {kBottleneck, kBottleneck / 2})),
      gate_up(layer.linear("cam_layer.linear2", {kBottleneck / 2, kGrowth})) {}

void SpeakerEmbedder::DenseLayer::operator()(Ops& ops, Tensor x, int dilation, const Contexts& contexts,
                                             Tensor out) const {
  const ScratchScope scratch(ops);
  const Tensor hidden = ops.conv1d(relu_after(norm), x, bottleneck, {}, {Activation::relu});
  const Tensor narrow = ops.linear(contexts.of(ops, hidden), gate_down, {Activation::relu});
  const Tensor gate = ops.gather_rows(ops.linear(narrow, gate_up, {Activation::sigmoid}), contexts.segment_of_row);
  ops.conv1d({}, hidden, local, {.taps = 3, .dilation = dilation, .left_padding = dilation, .right_padding = dilation},
             {.gate = gate}, out);
}

SpeakerEmbedder::SpeakerEmbedder(Ops& ops, const ModelFile& file, Precision precision)
    : SpeakerEmbedder(ops, weights_in(file, ops, precision)) {}

SpeakerEmbedder::SpeakerEmbedder(Ops& ops, const Weights& weights)
    : spectrogram_(ops, kFilterBank), front_(weights["head"]), time_delay_(read_time_delay(weights["xvector.tdnn"])) {
  const Weights trunk = weights["xvector"];
  int width = kFirstWidth;
  for (const auto [layers, dilation] : kBlockShapes) {
    DenseBlock& block = blocks_.emplace_back(DenseBlock{.dilation = dilation});
    for (int layer = 1; layer <= layers; ++layer, width += kGrowth)
      block.layers.emplace_back(trunk[fmt::format("block{}.tdnnd{}", blocks_.size(), layer)], width);
    const Weights transition = trunk[fmt::format("transit{}", blocks_.size())];
    block.transition_norm = BatchNorm(transition["nonlinear.batchnorm"], width).as_affine(transition);
    block.transition = transition.linear("linear", {width, width / 2, Bias::none});
    width /= 2;
  }
  last_norm_ = BatchNorm(trunk["out_nonlinear.batchnorm"], width).as_affine(trunk);
  const int size = trunk.rows("dense.linear.weight", kLargestEmbedding);
  output_ = read_linear(trunk["dense.linear"].in(Precision::f32), 2 * width,
                        BatchNorm(trunk["dense.nonlinear.batchnorm"], size, BatchNorm::Affine::no));
  weights.require_all_used();
}

// Each band's logarithm, less its mean over the utterance.
Tensor SpeakerEmbedder::features(Ops& ops, std::span<const float> samples) const {
  const Tensor power = spectrogram_.bands(ops, spectrogram_.bin_powers(ops, samples));
  const Tensor levels = ops.temporary(power.rows, power.columns);
  ops.log_power(power, {.least = std::numeric_limits<float>::epsilon()}, levels);
  const Tensor mean = ops.pool(levels, {{{0, levels.rows}}}, Statistic::mean);
  ops.scale(mean, -1);
  ops.add(levels, mean.repeated(levels.rows));
  return levels;
}

std::vector<float> SpeakerEmbedder::operator()(Ops& ops, std::span<const float> samples) const {
  require(samples.size() >= kLeastSamples, "a voice needs {} samples, found {}", kLeastSamples, samples.size());
  const ScratchScope scratch(ops);
  Tensor x = ops.conv1d(front_(ops, features(ops, samples)), time_delay_,
                        {.taps = kFirstTaps, .stride = 2, .left_padding = 2, .right_padding = 2}, {Activation::relu});
  const Contexts contexts(ops, x.rows);
  for (const DenseBlock& block : blocks_) {
    const Tensor all = ops.temporary(x.rows, block.transition.weights->inputs);
    ops.copy(x, all.slice_columns(0, x.columns));
    for (int width = x.columns; const DenseLayer& layer : block.layers) {
      layer(ops, all.slice_columns(0, width), block.dilation, contexts, all.slice_columns(width, kGrowth));
      width += kGrowth;
    }
    x = ops.conv1d(relu_after(block.transition_norm), all, block.transition, {});
  }

  x = ops.apply_prologue(relu_after(last_norm_), x);
  const Tensor statistics = ops.temporary(2, x.columns);
  ops.copy(ops.pool(x, {{{0, x.rows}}}, Statistic::mean), statistics.slice_rows(0, 1));
  ops.copy(ops.pool(x, {{{0, x.rows}}}, Statistic::deviation), statistics.slice_rows(1, 1));
  return ops.download(ops.linear(statistics.reshaped(2 * x.columns), output_));
}

}  // namespace myna
