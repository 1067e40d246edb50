#include "asr/parakeet/features.h"

#include <cmath>

#include "core/error.h"

namespace myna {
namespace {

void standardize_bands(std::span<float> features, std::size_t bands) {
  const std::size_t frames = features.size() / bands;
  std::vector<double> means(bands);
  std::vector<double> factors(bands);
  const auto for_each_value = [&](const auto& use) {
    for (std::size_t first = 0; first < features.size(); first += bands) {
      for (std::size_t band = 0; band < bands; ++band) use(features[first + band], band);
    }
  };
  for_each_value([&](float value, std::size_t band) { means[band] += value; });
  for (double& mean : means) mean /= static_cast<double>(frames);
  for_each_value(
      [&](float value, std::size_t band) { factors[band] += (value - means[band]) * (value - means[band]); });
  for (double& factor : factors) factor = 1 / (std::sqrt(factor / static_cast<double>(frames - 1)) + 1e-5);
  for_each_value(
      [&](float& value, std::size_t band) { value = static_cast<float>((value - means[band]) * factors[band]); });
}

}  // namespace

ParakeetFeatures::ParakeetFeatures(Ops& ops, const ParakeetConfig& config)
    : shape_(config.mel_shape()), spectrogram_(ops, shape_) {}

std::vector<float> ParakeetFeatures::operator()(Ops& ops, std::span<const float> samples) const {
  require(std::ssize(samples) >= kLeastSamples, "a window has {} samples, expected at least {}", samples.size(),
          kLeastSamples);
  // Frame i is centred on sample i * hop, and there are zeros beyond both ends.
  const std::size_t half = shape_.window / 2;
  std::vector<float> padded((samples.size() / shape_.hop - 1) * shape_.hop + shape_.window);
  constexpr auto kPreemphasis = static_cast<float>(ParakeetConfig::kPreemphasis);
  for (std::size_t i = 0; i < samples.size() && half + i < padded.size(); ++i)
    padded[half + i] = samples[i] - (i > 0 ? kPreemphasis * samples[i - 1] : 0);

  const ScratchScope scratch(ops);
  std::vector<float> features = ops.download(spectrogram_.bands(ops, spectrogram_.bin_powers(ops, padded)));
  for (float& power : features) power = std::log(power + 0x1p-24F);
  standardize_bands(features, shape_.bands);
  return features;
}

}  // namespace myna
