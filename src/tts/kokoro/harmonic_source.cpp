#include "tts/kokoro/harmonic_source.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace myna::kokoro {
namespace {

constexpr int kHarmonics = 9;
constexpr int kPitchSamples = kFrameSamples / 2;
constexpr float kLeastVoicedPitch = 10;
constexpr float kAmplitude = 0.1F;
constexpr float kVoicedNoise = 0.003F;
constexpr float kUnvoicedNoise = kAmplitude / 3;

}  // namespace

HarmonicSource::HarmonicSource(const Weights& weights)
    : weights_(weights.floats("l_linear.weight", {kHarmonics})), bias_(weights.floats("l_linear.bias", {1}).front()) {}

// Clenshaw's recurrence sums the harmonics from the fundamental's sine and cosine, which turn by `step` each sample.
void HarmonicSource::add_harmonics(double phase, double step, double gain, std::span<float> samples) const {
  const double step_sine = std::sin(step), step_cosine = std::cos(step);
  double sine = std::sin(phase), cosine = std::cos(phase);
  for (float& sample : samples) {
    double sum = 0, earlier = 0;
    for (int i = kHarmonics - 1; i >= 0; --i) earlier = std::exchange(sum, weights_[i] - earlier + 2 * cosine * sum);
    sample += static_cast<float>(gain * sum * sine);
    const double next_sine = sine * step_cosine + cosine * step_sine;
    cosine = cosine * step_cosine - sine * step_sine;
    sine = next_sine;
  }
}

Tensor HarmonicSource::operator()(Ops& ops, std::span<const float> pitch, const Noise& noise) const {
  constexpr int kHalf = kPitchSamples / 2;
  constexpr double kRadiansPerHertz = 2 * std::numbers::pi / kSampleRate;
  std::vector<float> samples(pitch.size() * kPitchSamples);
  noise(samples);
  // Each harmonic has noise of its own, and their weighted sum is one normal variable.
  const float deviation = std::sqrt(std::inner_product(weights_.begin(), weights_.end(), weights_.begin(), 0.0F));

  // The phase is known at the middle of each pitch's samples, and is interpolated between those.
  double phase = 0;
  for (std::size_t i = 0; i < pitch.size(); ++i) {
    const std::span own = std::span(samples).subspan(i * kPitchSamples, kPitchSamples);
    const bool is_voiced = pitch[i] > kLeastVoicedPitch;
    for (float& sample : own) sample = sample * deviation * (is_voiced ? kVoicedNoise : kUnvoicedNoise) + bias_;
    phase += pitch[i] * kRadiansPerHertz * kPitchSamples;
    if (!is_voiced) continue;
    const double before = i > 0 ? pitch[i] * kRadiansPerHertz : 0;
    const double after = i + 1 < pitch.size() ? pitch[i + 1] * kRadiansPerHertz : 0;
    add_harmonics(phase - (kHalf - 0.5) * before, before, kAmplitude, own.first(kHalf));
    // The original takes a step modulo a turn, so a negative one gains half a turn at the samples' centres.
    add_harmonics(phase + 0.5 * after, after, after < 0 ? -kAmplitude : kAmplitude, own.last(kHalf));
  }
  const Tensor source = ops.upload(samples, kPitchSamples);
  ops.activate(source, Activation::tanh);
  return source;
}

}  // namespace myna::kokoro
