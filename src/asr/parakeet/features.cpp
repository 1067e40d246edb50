#include "asr/parakeet/features.h"

#include <array>
#include <cmath>

#include "core/error.h"
#include "core/thread_pool.h"

namespace myna {
namespace {

constexpr std::size_t kFramesOfATask = 64;
constexpr std::size_t kBandsOfATask = kCacheLine / sizeof(float);

// Standardises a few bands, from `first_band` on.
void standardize_bands(std::span<float> features, std::size_t bands, std::size_t first_band) {
  const std::size_t frames = features.size() / bands;
  const std::size_t count = std::min(kBandsOfATask, bands - first_band);
  std::array<double, kBandsOfATask> means{};
  std::array<double, kBandsOfATask> factors{};
  const auto for_each_value = [&](const auto& use) {
    for (std::size_t first = first_band; first < features.size(); first += bands) {
      for (std::size_t band = 0; band < count; ++band) use(features[first + band], band);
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
  const ThreadPool threads(ops.device().host_threads);
  const std::size_t bands = shape_.bands;
  const std::size_t task_values = kFramesOfATask * bands;
  threads.for_each(static_cast<int>(divide_up(features.size(), task_values)), [&](int task, int /*thread*/) {
    for (std::size_t i = task * task_values; i < std::min(features.size(), (task + 1) * task_values); ++i)
      features[i] = std::log(features[i] + 0x1p-24F);
  });
  threads.for_each(static_cast<int>(divide_up(bands, kBandsOfATask)),
                   [&](int task, int /*thread*/) { standardize_bands(features, bands, task * kBandsOfATask); });
  return features;
}

}  // namespace myna
