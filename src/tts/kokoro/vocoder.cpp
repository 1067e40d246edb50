#include "tts/kokoro/vocoder.h"

#include <fmt/format.h>

#include <string>

namespace myna::kokoro {
namespace {

constexpr std::array kBlockTaps{3, 7, 11};
constexpr std::array kDilations{1, 3, 5};
constexpr int kPostTaps = 7;
constexpr Prologue kStageLeaky{.activation = InputActivation::leaky_relu, .slope = 0.1F};
constexpr Prologue kLastLeaky{.activation = InputActivation::leaky_relu, .slope = 0.01F};

// x + sin^2(a x) / a
Buffer snake_of(const Weights& weights, const std::string& name, int channels) {
  std::vector<float> values = weights.floats(name, {channels});
  for (int i = 0; i < channels; ++i) values.push_back(1 / values[i]);
  return weights.tensor_of(values, channels);
}

}  // namespace

struct Vocoder::StageShape {
  int stride;
  ConvShape source;  // It brings the excitation's frames to the stage's rate.
  int source_block_taps;
};

Vocoder::Block::Block(const Weights& weights, int channels, int taps) {
  for (int pair = 0; const int dilation : kDilations) {
    const auto layer = [&](int place, int own_dilation) {
      const auto name = [&](const char* kind) { return fmt::format("{}{}.{}", kind, place, pair); };
      return Layer{{weights[name("adain")], channels},
                   snake_of(weights, name("alpha"), channels),
                   weights.conv1d(name("convs"), {channels, channels, taps}, FilterUse::whole),
                   centered(taps, own_dilation)};
    };
    pairs_.push_back({layer(1, dilation), layer(2, 1)});
    ++pair;
  }
}

void Vocoder::Block::Layer::operator()(Ops& ops, Tensor x, Tensor style, const Epilogue& epilogue, Tensor out) const {
  const Prologue prologue = norm.adain(ops, x, style, {.activation = InputActivation::snake, .snake = snake});
  ops.conv1d(prologue, x, filter, shape, epilogue, out);
}

void Vocoder::Block::add_to(Tensor sum, Ops& ops, Tensor x, Tensor style) const {
  const Tensor hidden = ops.temporary(x.rows, x.columns);
  const Tensor next = ops.temporary(x.rows, x.columns);
  for (const auto& [first, second] : pairs_) {
    first(ops, x, style, {}, hidden);
    if (&second == &pairs_.back().back()) return second(ops, hidden, style, {.residual = sum, .addend = x}, sum);
    second(ops, hidden, style, {.residual = x}, next);
    x = next;
  }
}

Vocoder::Stage::Stage(const Weights& weights, int index, int in, const StageShape& shape)
    : stride(shape.stride),
      upsampler(weights["ups"].transposed_conv1d(std::to_string(index), {in, in / 2, 2 * stride}, stride)),
      source_shape(shape.source),
      source_filter(weights["noise_convs"].conv1d(std::to_string(index), {2 * Stft::kBins, in / 2, shape.source.taps})),
      source_block(weights["noise_res"][index], in / 2, shape.source_block_taps) {
  for (int block = index * static_cast<int>(kBlockTaps.size()); const int taps : kBlockTaps)
    blocks.emplace_back(weights["resblocks"][block++], in / 2, taps);
}

Vocoder::Vocoder(const Weights& weights, int width)
    : stft_(weights),
      stages_{{weights, 0, width, {10, {.taps = 12, .stride = 6, .left_padding = 3, .right_padding = 3}, 7}},
              {weights, 1, width / 2, {6, {}, 11}}},
      post_(weights.conv1d("conv_post", {width / 4, 2 * Stft::kBins, kPostTaps}, FilterUse::whole)) {}

Vocoder::Pass::Pass(Ops& ops, const Vocoder& vocoder, Tensor features, Tensor excitation, Tensor style)
    : ops_(ops),
      vocoder_(vocoder),
      style_(style),
      source_(kept(ops, ops.polar(vocoder.stft_.forward(ops, excitation)))),
      output_(kept(ops, features)) {}

void Vocoder::Pass::start_stage(const Stage& stage) {
  // The transposed convolution gives half a stride too many rows at each end.
  upsampled_ = ops_.zeros(output_.rows + 1, stage.upsampler.weights->outputs);
  ops_.conv1d(kStageLeaky, output_, stage.upsampler, {.taps = 2, .left_padding = 1, .right_padding = 1}, {},
              upsampled_);
  const Tensor rows = upsampled_.reshaped(upsampled_.columns / stage.stride);
  // A centred spectrum has one more frame, which the last stage makes by reflection.
  const int extra = &stage == &vocoder_.stages_.back() ? 1 : 0;
  input_ = rows.slice_rows(stage.stride / 2 - extra, output_.rows * stage.stride + extra);
  if (extra > 0) ops_.copy(input_.slice_rows(2, 1), input_.slice_rows(0, 1));

  stage.source_block.add_to(input_, ops_, ops_.conv1d(source_, stage.source_filter, stage.source_shape), style_);
  output_ = ops_.zeros(input_.rows, input_.columns);
}

void Vocoder::Pass::step() {
  const ScratchScope scratch(ops_);
  const Stage& stage = vocoder_.stages_[stage_];
  if (upsampled_.empty()) return start_stage(stage);
  stage.blocks[block_].add_to(output_, ops_, input_, style_);
  if (++block_ < stage.blocks.size()) return;
  ops_.scale(output_, 1 / static_cast<float>(block_));
  upsampled_ = {};
  block_ = 0;
  ++stage_;
}

std::vector<float> Vocoder::Pass::samples() {
  const ScratchScope scratch(ops_);
  const Tensor spectrum =
      ops_.predicted_spectrum(ops_.conv1d(kLastLeaky, output_, vocoder_.post_, centered(kPostTaps)));
  return ops_.download(vocoder_.stft_.inverse(ops_, spectrum));
}

}  // namespace myna::kokoro
