#include "asr/whisper/features.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "asr/whisper/mel_shape.h"

namespace myna {

WhisperFeatures::WhisperFeatures(Ops& ops, int bands) : bands_(bands), spectrogram_(ops, whisper_mel_shape(bands)) {}

std::vector<float> WhisperFeatures::operator()(Ops& ops, std::span<const float> samples, int encoder_frames) const {
  const ScratchScope scratch(ops);
  const MelShape shape = whisper_mel_shape(bands_);
  const int frames = 2 * encoder_frames;
  const int audible = std::min(frames, divide_up(static_cast<int>(samples.size()) + shape.window / 2, shape.hop));
  std::vector<float> features = ops.download(spectrogram_(ops, samples, audible));

  const float floor = std::max(1e-10F, std::ranges::max(features) * 1e-8F);
  const auto scaled = [floor](float power) {
    return std::log(std::max(floor, power)) * (std::numbers::log10e_v<float> / 4) + 1;
  };
  std::ranges::transform(features, features.begin(), scaled);
  features.resize(static_cast<std::size_t>(frames) * bands_, scaled(0));
  return features;
}

}  // namespace myna
