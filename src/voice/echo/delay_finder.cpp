#include "voice/echo/delay_finder.h"

#include <algorithm>
#include <cmath>
#include <complex>

#include "asr/options.h"
#include "voice/echo/fade.h"

namespace myna::voice {
namespace {

// In hertz. Small loudspeakers give nothing lower, and telephones nothing higher.
constexpr int kLowest = 200, kHighest = 3800;
constexpr int kFade = 256;          // Two signals that end abruptly together would match there.
constexpr int kSurroundings = 800;  // Delays on each side of the peak.

}  // namespace

int Correlation::peak() const {
  const auto height = [](float value) { return std::abs(value); };  // A loudspeaker may be wired either way.
  return static_cast<int>(std::ranges::max_element(by_delay, {}, height) - by_delay.begin());
}

double Correlation::exact_peak() const {
  const int at = peak();
  if (at == 0 || at + 1 == std::ssize(by_delay)) return at;
  const double before = by_delay[at - 1], after = by_delay[at + 1];
  return at + (before - after) / (2 * (before - 2 * by_delay[at] + after));  // The top of a parabola.
}

// Short sounds match by chance only at the few delays where they overlap, so far delays would flatter the peak.
float Correlation::clarity() const {
  const int at = peak();
  const int first = std::max(0, at - kSurroundings);
  const int last = std::min(static_cast<int>(by_delay.size()), at + kSurroundings);
  float power = 0;
  for (int delay = first; delay < last; ++delay) power += by_delay[delay] * by_delay[delay];
  return power > 0 ? std::abs(by_delay[at]) / std::sqrt(power / (last - first)) : 0;
}

Correlation DelayFinder::operator()(std::span<const float> heard, std::span<const float> played) {
  constexpr int kFirstBin = kLowest * kSize / kSpeechRate, kLastBin = kHighest * kSize / kSpeechRate;
  const auto heard_spectrum = transform_(faded(heard, kFade));
  std::vector<std::complex<float>> cross(kLastBin);
  std::copy(&heard_spectrum[kFirstBin], &heard_spectrum[kLastBin], &cross[kFirstBin]);

  const auto played_spectrum = transform_(faded(played, kFade));
  for (int bin = kFirstBin; bin < kLastBin; ++bin) {
    cross[bin] *= std::conj(played_spectrum[bin]);
    cross[bin] /= std::sqrt(std::norm(cross[bin])) + 1e-12F;
  }

  // A forward transform is an inverse one that runs backwards in time.
  const auto sums = transform_(cross);
  Correlation correlation{std::vector<float>(kLongestDelay)};
  for (int delay = 0; delay < kLongestDelay; ++delay) correlation.by_delay[delay] = sums[kLongestDelay - delay].real();
  return correlation;
}

}  // namespace myna::voice
