#include "media/full_scale.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

namespace myna {
namespace {

constexpr float kHeadroom = 2;
constexpr float kLargest = 0x1p32F;
constexpr double kLongestHoldSeconds = 1;

// The bits of magnitudes compare as the magnitudes do, with NaN above all others, and that loop vectorises.
float peak_of(const Planes& planes) {
  std::int32_t peak = 0;
  for (const std::vector<float>& plane : planes) {
    for (const float sample : plane) peak = std::max(peak, std::bit_cast<std::int32_t>(sample) & INT32_MAX);
  }
  return std::bit_cast<float>(peak);
}

// Unscaled integers are within range in a pause too, but they stay whole numbers there.
bool has_fractions(const Planes& planes) {
  return std::ranges::any_of(planes.front(), [](float sample) { return sample != std::trunc(sample); });
}

}  // namespace

void FullScale::apply(Planes& planes) {
  float peak = peak_of(planes);
  if (peak <= kHeadroom && full_scale_ == 1) return;
  if (std::isnan(peak) || peak > kLargest) {
    for (std::vector<float>& plane : planes) {
      for (float& sample : plane) sample = std::abs(sample) <= kLargest ? sample : 0;
    }
    peak = peak_of(planes);
  }

  const double seconds = static_cast<double>(planes.front().size()) / rate_;
  if (peak > kHeadroom) {
    seconds_scaled_ += std::exchange(seconds_in_range_, 0) + seconds;
    if (peak > kHeadroom * full_scale_) full_scale_ = std::exp2(std::ceil(std::log2(peak)));
  } else if (has_fractions(planes)) {
    // A burst of noise from a damaged frame must not silence what follows, so it is forgotten as quickly as it came.
    seconds_in_range_ += seconds;
    if (2 * seconds_in_range_ >= std::min(seconds_scaled_, 2 * kLongestHoldSeconds))
      *this = FullScale(static_cast<int>(rate_));
  }
  const float gain = 1 / full_scale_;
  for (std::vector<float>& plane : planes) {
    for (float& sample : plane) sample *= gain;
  }
}

}  // namespace myna
