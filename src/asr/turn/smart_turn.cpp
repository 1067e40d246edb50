#include "asr/turn/smart_turn.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "asr/whisper/checkpoint.h"
#include "asr/whisper/mel_shape.h"
#include "embedded/smart_turn_weights.h"
#include "formats/quantized_onnx.h"

namespace myna {
namespace {

constexpr int kBands = 80;
constexpr int kWidth = 384;
constexpr int kFrames = SmartTurn::kWindowSamples / WhisperConfig::kFrameSamples;
constexpr int kHidden = 256;
constexpr int kNarrow = 64;

WhisperConfig encoder_config() {
  return {.mel_bands = kBands, .width = kWidth, .heads = 6, .encoder_layers = 4, .audio_context = kFrames};
}

CacheType attention_type(Precision precision) {
  if (precision == Precision::int16) return CacheType::k12v8;
  return precision == Precision::f32 ? CacheType::f32 : CacheType::f16;
}

// The file also holds the scales to which ONNX Runtime rounds activations, and other constants of the graph.
std::string tensor_name(const std::string& stored) {
  if (!stored.ends_with(".weight") && !stored.ends_with(".bias")) return {};
  if (stored.starts_with("unbiased.")) {
    static constexpr auto kKeys =
        std::to_array<Replacement>({{"unbiased", "encoder.blocks"}, {".weight", ".attn.key.weight"}});
    return replace_parts(stored, kKeys);
  }
  return whisper_tensor_name(stored.substr(stored.find('.') + 1));  // All start with "inner.".
}

// The end of the turn, after as much silence as fills the window, with a mean of 0 and a variance of 1.
std::vector<float> standardized_window(std::span<const float> turn) {
  turn = turn.last(std::min<std::size_t>(turn.size(), SmartTurn::kWindowSamples));
  std::vector<float> window(SmartTurn::kWindowSamples);
  std::ranges::copy_backward(turn, window.end());
  const double mean = std::reduce(turn.begin(), turn.end(), 0.0) / SmartTurn::kWindowSamples;
  const auto square = [](double sample) { return sample * sample; };
  const double power =
      std::transform_reduce(turn.begin(), turn.end(), 0.0, std::plus(), square) / SmartTurn::kWindowSamples;
  const auto gain = static_cast<float>(1 / std::sqrt(power - mean * mean + 1e-7));
  for (float& sample : window) sample = (sample - static_cast<float>(mean)) * gain;

  // The spectrogram's last frame reaches past the end, where the model was trained on a mirror image.
  const int reach = whisper_mel_shape(kBands).window / 2;
  for (int i = 0; i < reach; ++i) window.push_back(window[SmartTurn::kWindowSamples - 2 - i]);
  return window;
}

}  // namespace

SmartTurn::SmartTurn(std::unique_ptr<Ops> ops, Precision precision)
    : SmartTurn(ops, QuantizedOnnx(embedded::smart_turn_weights(), "the built-in Smart Turn").file(), precision) {}

SmartTurn::SmartTurn(std::unique_ptr<Ops>& ops, const ModelFile& file, Precision precision)
    : SmartTurn(ops, Weights(*ops, file, precision, tensor_name), precision) {}

SmartTurn::SmartTurn(std::unique_ptr<Ops>& ops, const Weights& weights, Precision precision)
    : ops_(std::move(ops)),
      features_(*ops_, kBands),
      encoder_(weights["encoder"], encoder_config(), attention_type(precision), precision),
      pool_hidden_(weights.linear("pool_attention.0", {.in = kWidth, .out = kHidden})) {
  const Weights exact = weights.in(Precision::f32);
  pool_score_ = exact.linear("pool_attention.2", {.in = kHidden, .out = 1});
  first_ = exact.linear("classifier.0", {.in = kWidth, .out = kHidden});
  first_norm_ = exact.layer_norm("classifier.1", kHidden);
  second_ = exact.linear("classifier.4", {.in = kHidden, .out = kNarrow});
  output_ = exact.linear("classifier.6", {.in = kNarrow, .out = 1});
  weights.require_all_used();
}

// From [frames, width] to [1, width]: their mean, weighted by the softmax of a score that each frame gets.
Tensor SmartTurn::pool(Tensor frames) const {
  Ops& ops = *ops_;
  const Tensor hidden = ops.linear(frames, pool_hidden_, {.activation = Activation::tanh});
  const Tensor scores = ops.upload(ops.download(ops.linear(hidden, pool_score_)), kFrames);  // As one row.
  ops.softmax(scores);
  const std::vector<float> shares = ops.download(scores);
  const std::vector<float> values = ops.download(frames);
  std::array<float, kWidth> mean{};
  for (int frame = 0; frame < kFrames; ++frame) {
    for (int i = 0; i < kWidth; ++i) mean[i] += shares[frame] * values[frame * kWidth + i];
  }
  return ops.upload(mean, kWidth);
}

float SmartTurn::operator()(std::span<const float> turn) const {
  Ops& ops = *ops_;
  const ScratchScope scratch(ops);
  const Tensor spectrogram = ops.temporary(2 * kFrames, kBands);
  features_(ops, standardized_window(turn), spectrogram);
  Tensor x = ops.normalize(ops.linear(pool(encoder_(ops, spectrogram)), first_), first_norm_);
  ops.activate(x, Activation::gelu_erf);
  x = ops.linear(x, second_, {.activation = Activation::gelu_erf});
  return ops.download(ops.linear(x, output_, {.activation = Activation::sigmoid})).front();
}

}  // namespace myna
