#include "tts/qwen/codec/waveform_decoder.h"

#include <algorithm>
#include <array>

#include "tts/qwen/codec/decoder.h"

namespace myna {
namespace {

constexpr std::array kDilations{1, 3, 9};

// On a CPU a stage makes about this many values at a time. Early stages, with large weights, then see many frames at
// once, while the long activations of late ones stay in the cores' caches.
int piece_values(const Ops& ops) {
  constexpr int kValuesOfAThread = 1 << 17;
  return std::clamp(ops.device().host_threads, 2, 64) * kValuesOfAThread;
}

}  // namespace

WaveformDecoder::WaveformDecoder(Ops& ops, PastLayout& layout, const Weights& weights,
                                 const CodecDecoderConfig& config) {
  const auto add_stage = [&](Linear filter, int taps, int rate, Buffer snake = {}) -> Stage& {
    stages_.push_back({CausalConv(layout, std::move(filter), {.taps = taps}, std::move(snake)), rate});
    layout.frame_rows *= rate;
    return stages_.back();
  };

  const int latent = config.latent_width;
  for (int i = 0; const int rate : config.upsampling_ratios) {
    const Weights pair = weights["upsample"][i++];
    Stage& stage = add_stage(pair.transposed_conv1d("0.conv", {latent, latent, rate}, rate), 1, rate);
    stage.units.emplace_back(ConvNextBlock(layout, pair[1], latent));
  }

  const Weights layers = weights["decoder"];
  int index = 0;
  int width = config.block_width;
  add_stage(layers[index++].conv1d("conv", {.in = latent, .out = width, .taps = 7}), 7, 1);
  for (const int rate : config.block_rates) {
    const Weights block = layers[index++]["block"];
    Stage& stage = add_stage(block.transposed_conv1d("1.conv", {width, width / 2, 2 * rate}, rate), 2, rate,
                             load_snake(ops, block[0], width));
    width /= 2;
    for (int unit = 2; const int dilation : kDilations)
      stage.units.emplace_back(ResidualUnit(ops, layout, block[unit++], width, dilation));
  }
  add_stage(layers[index + 1].conv1d("conv", {.in = width, .out = 1, .taps = 7}), 7, 1,
            load_snake(ops, layers[index], width));
}

void WaveformDecoder::decode(Ops& ops, Tensor past, std::size_t index, Tensor x, const Sink& sink) const {
  if (index == stages_.size()) return sink(x);
  const Stage& stage = stages_[index];
  const int outputs = stage.upsample.filter.weights->outputs;
  const int pieces =
      ops.device().prefers_large_passes ? 1 : divide_up(x.rows, std::max(1, piece_values(ops) / outputs));
  const int piece = divide_up(x.rows, pieces);
  for (int first = 0; first < x.rows; first += piece) {
    const ScratchScope scratch(ops);
    const Tensor rows = x.slice_rows(first, std::min(piece, x.rows - first));
    const Tensor upsampled = stage.upsample(ops, past, rows).reshaped(outputs / stage.rate);
    for (const auto& unit : stage.units) unit(ops, past, upsampled);
    decode(ops, past, index + 1, upsampled, sink);
  }
}

}  // namespace myna
