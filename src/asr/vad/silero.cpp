#include "asr/vad/silero.h"

#include <algorithm>

#include "core/error.h"
#include "embedded/silero_weights.h"
#include "ops/cpu/cpu_ops.h"

namespace myna {
namespace {

constexpr int kWindow = 256;
constexpr int kBins = kWindow / 2 + 1;
constexpr int kWidth = 128;
constexpr std::array kChannels{kBins, 128, 64, 64, kWidth};
constexpr std::array kStrides{1, 2, 2, 1};
constexpr int kMirroredSamples = 64;

// With this many, most of the time is the LSTM's, which no further thread can share.
constexpr int kMostBackgroundThreads = 8;

// With fewer threads than this, the LSTM idles too little of the CPU to be worth minutes of buffered audio.
constexpr int kLeastThreadsToRunAhead = 4;

// One thread detects speech about as fast as this many run a small recogniser.
constexpr int kModelThreadsPerBackgroundThread = 16;

int background_threads_beside(const DeviceTraits& models) {
  if (models.is_queued) return models.host_threads;
  if (models.host_threads < kLeastThreadsToRunAhead) return 0;
  return divide_up(models.host_threads, kModelThreadsPerBackgroundThread);
}

std::string tensor_name(const std::string& stored) {
  static constexpr auto kFromWhisperCpp = std::to_array<Replacement>({
      {"_model.", ""},
      {"stft.forward_basis_buffer", "stft_conv.weight"},
      {"encoder.0.reparam_conv", "conv1"},
      {"encoder.1.reparam_conv", "conv2"},
      {"encoder.2.reparam_conv", "conv3"},
      {"encoder.3.reparam_conv", "conv4"},
      {"decoder.rnn", "lstm_cell"},
      {"decoder.decoder.2", "final_conv"},
  });
  return replace_parts(stored, kFromWhisperCpp);
}

}  // namespace

SileroVad::State::State(Ops& ops) : lstm(ops.zeros(2, kWidth)), samples(kContextSamples) {
  require(ops.device().in_host_memory, "Silero runs on the CPU, but was given {}", ops.name());
}

SileroVad::SileroVad(Ops& models, const ModelFile& file)
    : SileroVad(models.device().in_host_memory ? &models : nullptr, file, background_threads_beside(models.device())) {}

SileroVad::SileroVad(const ModelFile& file, int background_threads) : SileroVad(nullptr, file, background_threads) {}

// Its own Ops serve live streams, whose few frames at a time need only the caller's thread.
SileroVad::SileroVad(Ops* shared, const ModelFile& file, int background_threads)
    : own_ops_(shared == nullptr ? make_cpu_ops({.threads = 1}) : nullptr),
      ops_(shared == nullptr ? *own_ops_ : *shared),
      background_threads_(std::min(background_threads, kMostBackgroundThreads)) {
  const Weights weights(ops_, file, Precision::f32, tensor_name);
  transform_ = weights.conv1d("stft_conv", {.in = 1, .out = 2 * kBins, .taps = kWindow, .bias = Bias::none});
  for (std::size_t i = 0; i < convolutions_.size(); ++i) {
    convolutions_[i] =
        weights.conv1d(fmt::format("conv{}", i + 1), {.in = kChannels[i], .out = kChannels[i + 1], .taps = 3});
  }
  const Weights lstm = weights["lstm_cell"];
  lstm_input_ = {lstm.matrix("weight_ih", 4 * kWidth, kWidth), lstm.tensor("bias_ih", 1, 4 * kWidth)};
  ops_.add(lstm_input_.bias, lstm.tensor("bias_hh", 1, 4 * kWidth));
  lstm_recurrent_ = lstm.matrix("weight_hh", 4 * kWidth, kWidth);
  output_ = weights.linear("final_conv", {.in = kWidth, .out = 1});
  weights.require_all_used();
}

// Only the LSTM links one frame to the next, so everything else takes the frames as a batch.
Tensor SileroVad::run(Ops& ops, Tensor frames, int count, Tensor lstm_state) const {
  Tensor x = ops.magnitude(ops.conv1d(frames, transform_, {.taps = kWindow, .stride = kWindow / 2, .batch = count}));
  for (std::size_t i = 0; i < convolutions_.size(); ++i) {
    const ConvShape shape{.taps = 3, .stride = kStrides[i], .left_padding = 1, .right_padding = 1, .batch = count};
    x = ops.conv1d(x, convolutions_[i], shape, {.activation = Activation::relu});
  }
  x = ops.lstm(ops.linear(x, lstm_input_), lstm_recurrent_, lstm_state);
  ops.activate(x, Activation::relu);
  return ops.linear(x, output_, {.activation = Activation::sigmoid});
}

std::vector<float> SileroVad::operator()(Ops& ops, State& state, std::span<const float> samples) const {
  constexpr int kBatchFrames = 128;
  constexpr int kHeard = kContextSamples + kFrameSamples;
  state.samples.insert(state.samples.end(), samples.begin(), samples.end());
  auto next = state.samples.begin();
  std::vector<float> probabilities;
  std::vector<float> frames;
  while (state.samples.end() - next >= kHeard) {
    frames.clear();
    int count = 0;
    for (; count < kBatchFrames && state.samples.end() - next >= kHeard; ++count, next += kFrameSamples) {
      const auto mirror = std::make_reverse_iterator(next + kHeard - 1);
      frames.insert(frames.end(), next, next + kHeard);
      frames.insert(frames.end(), mirror, mirror + kMirroredSamples);
    }
    const ScratchScope scratch(ops);
    const std::vector<float> batch = ops.download(run(ops, ops.upload(frames, 1), count, state.lstm));
    probabilities.insert(probabilities.end(), batch.begin(), batch.end());
  }
  state.samples.erase(state.samples.begin(), next);
  return probabilities;
}

std::vector<float> SileroVad::finish(Ops& ops, State& state) const {
  return (*this)(ops, state, std::vector<float>(kFrameSamples - 1));
}

ModelFile default_vad_file() { return parse_model_file(embedded::silero_weights(), "the built-in Silero VAD"); }

}  // namespace myna
