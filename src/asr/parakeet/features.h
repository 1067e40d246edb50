#pragma once

#include <span>
#include <vector>

#include "asr/parakeet/config.h"
#include "dsp/mel_spectrogram.h"

namespace myna {

// NeMo's log-mel spectrogram, in which each band has a mean of 0 and a deviation of 1 over the window.
class ParakeetFeatures {
 public:
  static constexpr int kLeastSamples = 2 * ParakeetConfig::kHop;  // A deviation needs two frames.

  ParakeetFeatures(Ops& ops, const ParakeetConfig& config);

  // Returns [samples / hop, bands].
  std::vector<float> operator()(Ops& ops, std::span<const float> samples) const;

 private:
  MelShape shape_;
  MelSpectrogram spectrogram_;
};

}  // namespace myna
