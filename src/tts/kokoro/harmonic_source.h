#pragma once

#include <functional>
#include <span>
#include <vector>

#include "nn/weights.h"

namespace myna::kokoro {

inline constexpr int kSampleRate = 24000;
inline constexpr int kFrameSamples = 600;

// Fills its argument from the standard normal distribution.
using Noise = std::function<void(std::span<float>)>;

// The vocoder's excitation (Wang et al., arXiv 1904.12088): the pitch's first harmonics where the speech is voiced, and
// noise throughout. The ONNX file leaves out the noise, with which the network was trained.
class HarmonicSource {
 public:
  explicit HarmonicSource(const Weights& weights);

  // `pitch` is in hertz, for each half of a frame. The result has a row of samples for each.
  Tensor operator()(Ops& ops, std::span<const float> pitch, const Noise& noise) const;

 private:
  void add_harmonics(double phase, double step, double gain, std::span<float> samples) const;

  std::vector<float> weights_;  // Of each harmonic.
  float bias_;
};

}  // namespace myna::kokoro
