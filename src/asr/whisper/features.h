#pragma once

#include <span>
#include <vector>

#include "dsp/mel_spectrogram.h"

namespace myna {

// What Whisper's encoder hears: log mel power every 10 ms, within 80 dB of the window's loudest.
class WhisperFeatures {
 public:
  WhisperFeatures(Ops& ops, int bands);

  // [2 * encoder_frames, bands], on the host. Silence follows the samples.
  std::vector<float> operator()(Ops& ops, std::span<const float> samples, int encoder_frames) const;

 private:
  int bands_;
  MelSpectrogram spectrogram_;
};

}  // namespace myna
