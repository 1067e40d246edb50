#pragma once

#include <span>
#include <vector>

#include "media/fourier.h"

namespace myna::voice {

// How well the microphone matches what was played, at each delay in samples.
struct Correlation {
  int peak() const;
  double exact_peak() const;  // Between samples.
  float clarity() const;      // The peak's height, in standard deviations of its surroundings.

  std::vector<float> by_delay;
};

// Generalised cross-correlation with the phase transform (Knapp and Carter, 1976). Giving every frequency the same
// weight leaves a peak of a sample or two at the direct sound, which a voice's pitch and a room's reflections would
// otherwise blur.
class DelayFinder {
 public:
  static constexpr int kLongestDelay = 16384;  // About a second, which covers a telephone line and Bluetooth.
  static constexpr int kWindow = 12288;

  // `heard` has kWindow samples at most. `played` ends when it does, and starts kLongestDelay earlier.
  Correlation operator()(std::span<const float> heard, std::span<const float> played);

 private:
  static constexpr int kSize = 32768;

  FourierTransform transform_{kSize};
};

}  // namespace myna::voice
