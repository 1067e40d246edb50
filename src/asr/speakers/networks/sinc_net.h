#pragma once

#include <array>
#include <span>

#include "nn/weights.h"

namespace myna {

// Ravanelli and Bengio's SincNet (arXiv 1808.00158), as pyannote has it: learnt band-pass filters and two convolutions,
// each followed by max pooling, an instance norm and a leaky ReLU.
class SincNet {
 public:
  static constexpr int kWidth = 60;
  static constexpr int kHop = 270;             // Samples from one frame to the next.
  static constexpr int kReceptiveField = 991;  // Samples that a frame depends on, but for the norms.

  static constexpr int frames_of(int samples) { return (samples - kReceptiveField) / kHop + 1; }

  explicit SincNet(const Weights& model);

  void operator()(Ops& ops, std::span<const float> samples, Tensor out) const;  // `out` is [frames, kWidth].

 private:
  float gain_, offset_;  // Of the waveform's own norm.
  Linear band_passes_;
  std::array<Linear, 2> convolutions_;
  std::array<Buffer, 3> norms_;  // Each is [2, channels], the weight and the bias.
};

// Each layer of pyannote's network has this activation.
inline constexpr Prologue kLeakyRelu{.activation = InputActivation::leaky_relu, .slope = 0.01F};

}  // namespace myna
