#pragma once

#include "asr/options.h"
#include "dsp/mel_spectrogram.h"

namespace myna {

inline MelShape whisper_mel_shape(int bands) {
  return {.rate = kSpeechRate, .window = 400, .hop = 160, .bands = bands};
}

}  // namespace myna
