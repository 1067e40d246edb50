#include "tts/piper/generator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"

namespace myna::piper {
namespace {

constexpr int kBlocksPerStage = 3;
constexpr int kMaxChannels = 2048;
constexpr int kMaxTaps = 64;
constexpr int kMaxDilation = 64;
constexpr int kMaxFrameSamples = 1024;
constexpr Prologue kLeaky{.activation = InputActivation::leaky_relu, .slope = 0.1F};
constexpr Prologue kLastLeaky{.activation = InputActivation::leaky_relu, .slope = 0.01F};

}  // namespace

// Binds layers whose sizes only the file knows.
class Generator::Binder {
 public:
  Binder(const Weights& weights, const ModelFile& file) : weights_(weights), file_(file) {}

  CenteredConv conv(const std::string& name, int in, int out, Bias bias = Bias::present) const {
    const int size = taps(name);
    require(size % 2 == 1, "{}: dec.{} has {} taps, expected an odd number", file_.name, name, size);
    return {weights_.conv1d(name, {in, out, size, bias}, FilterUse::whole), size,
            spacing(name, "dilations", kMaxDilation)};
  }

  // It halves the channels.
  Stage stage(int index, int channels) const {
    const std::string name = fmt::format("ups.{}", index);
    const int stride = spacing(name, "strides", kMaxTaps / 2);
    require(stride % 2 == 0, "{}: dec.{} has the stride {}, expected an even one", file_.name, name, stride);
    Stage stage{weights_.transposed_conv1d(name, {channels, channels / 2, 2 * stride}, stride), stride};
    for (int i = 0; i < kBlocksPerStage; ++i) {
      stage.blocks.push_back(block(kBlocksPerStage * index + i, channels / 2));
      stage.reach = std::max(stage.reach, stage.blocks.back().reach());
    }
    return stage;
  }

 private:
  Block block(int index, int channels) const {
    const std::string prefix = fmt::format("resblocks.{}.", index);
    const auto bind = [&](std::initializer_list<const char*> names) {
      std::vector<CenteredConv> convs;
      for (const char* name : names) convs.push_back(conv(prefix + name, channels, channels));
      return convs;
    };
    if (!weights_.has(prefix + "convs1.0.weight")) return {bind({"convs.0", "convs.1"}), 1};
    return {bind({"convs1.0", "convs2.0", "convs1.1", "convs2.1", "convs1.2", "convs2.2"}), 2};
  }

  int taps(const std::string& name) const {
    const auto found = file_.tensors.find(fmt::format("dec.{}.weight", name));
    require(found != file_.tensors.end(), "{}: the tensor dec.{}.weight is missing", file_.name, name);
    const Weights::Shape& shape = found->second.shape;
    require(shape.size() == 3 && shape.back() <= kMaxTaps, "{}: {} is [{}], expected a filter of at most {} taps",
            file_.name, found->first, fmt::join(shape, ", "), kMaxTaps);
    return static_cast<int>(shape.back());
  }

  int spacing(const std::string& name, std::string_view attribute, int most) const {
    const std::string key = fmt::format("dec.{}.weight.{}", name, attribute);
    if (!file_.has(key)) return 1;
    const std::vector<std::int64_t>& steps = file_.integers(key);
    require(steps.size() == 1 && steps.front() >= 1 && steps.front() <= most, "{}: {} is [{}], expected 1 to {}",
            file_.name, key, fmt::join(steps, ", "), most);
    return static_cast<int>(steps.front());
  }

  const Weights& weights_;
  const ModelFile& file_;
};

Generator::Generator(const Weights& weights, const ModelFile& file, int width, int speaker_width) {
  const Binder binder(weights, file);
  int channels = weights.rows("conv_pre.weight", kMaxChannels);
  pre_ = binder.conv("conv_pre", width, channels);
  speaker_bias_ = SpeakerBias(weights, speaker_width, {"cond", channels});
  int frame_samples = 1;
  for (int i = 0; weights["ups"][i].has("weight"); ++i, channels /= 2) {
    stages_.push_back(binder.stage(i, channels));
    frame_samples *= stages_.back().stride;
    require(frame_samples <= kMaxFrameSamples, "{}: a frame has {} samples or more, expected at most {}", file.name,
            frame_samples, kMaxFrameSamples);
  }
  post_ = binder.conv("conv_post", channels, 1, Bias::none);
}

int Generator::Block::reach() const {
  int rows = 0;
  for (const CenteredConv& conv : convs) rows += conv.reach();
  return rows;
}

Tensor Generator::Block::operator()(Ops& ops, Stretch x, Tensor sum) const {
  int context = reach();  // What the convolutions still to come need.
  Stretch shortcut = x;
  for (int done = 0; const CenteredConv& conv : convs) {
    const Stretch input = x.within(context);
    context -= conv.reach();
    x = x.within(context);
    const ConvShape shape{.taps = conv.taps,
                          .dilation = conv.dilation,
                          .left_padding = x.before + conv.reach() - input.before,
                          .right_padding = x.after + conv.reach() - input.after};
    const bool rejoins = ++done % convs_per_shortcut == 0;
    x.rows = ops.conv1d(kLeaky, input.rows, conv.filter, shape,
                        {.residual = rejoins ? shortcut.within(context).rows : Tensor{},
                         .addend = &conv == &convs.back() ? sum : Tensor{}});
    if (rejoins) shortcut = x;
  }
  return x.rows;
}

Tensor Generator::Stage::operator()(ChunkedPass& pass, Tensor x) const {
  const Stretch upsampled = pass.stretch(pass.upsample(kLeaky, x, upsampler, stride), reach);
  if (upsampled.due() == 0) return upsampled.rows.slice_rows(0, 0);
  Tensor sum;
  for (const Block& block : blocks) sum = block(pass.ops(), upsampled, sum);
  pass.ops().scale(sum, 1.0F / kBlocksPerStage);
  return sum;
}

Tensor Generator::operator()(ChunkedPass& pass, Tensor z, Tensor speaker) const {
  const Window frames = pass.window(z, pre_);
  Tensor x = pass.convolve({}, frames, pre_.filter, {.addend = speaker_bias_(pass.ops(), speaker, frames.centre.rows)});
  for (const Stage& stage : stages_) x = stage(pass, x);
  return pass.convolve(kLastLeaky, pass.window(x, post_), post_.filter, {.activation = Activation::tanh});
}

}  // namespace myna::piper
