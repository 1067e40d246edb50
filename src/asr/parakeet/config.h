#pragma once

#include <vector>

#include "asr/options.h"
#include "dsp/mel_spectrogram.h"

namespace myna {

// The sizes of a FastConformer encoder (Rekesh et al., arXiv 2305.05084) with a token-and-duration transducer (Xu et
// al., arXiv 2304.06795).
struct ParakeetConfig {
  static constexpr double kPreemphasis = 0.97;  // The share of the previous sample that is taken from each sample.
  static constexpr int kWindow = 400;           // Samples in a frame of the spectrogram.
  static constexpr int kHop = 160;              // Samples from one such frame to the next.
  static constexpr int kFftSize = 512;          // Samples in its transform.
  static constexpr int kHalvings = 3;           // How often the subsampling halves both time and frequency.
  static constexpr int kSubsampling = 1 << kHalvings;
  static constexpr int kFrameSamples = kHop * kSubsampling;  // An encoder frame lasts 80 ms.
  static constexpr int kMaxFrames = 375;                     // A window lasts at most 30 s.

  int blank() const { return text_tokens; }
  int first_duration() const { return text_tokens + 1; }  // Among the logits, where the durations follow the blank.
  int logit_count() const { return first_duration() + static_cast<int>(durations.size()); }

  MelShape mel_shape() const {
    return {.rate = kSpeechRate,
            .window = kWindow,
            .hop = kHop,
            .bands = mel_bands,
            .fft_size = kFftSize,
            .symmetric = true};
  }

  int text_tokens = 0;
  int mel_bands = 0;
  int subsampling_channels = 0;
  int width = 0;
  int heads = 0;
  int layers = 0;
  int conv_taps = 0;
  int prediction_width = 0;
  int prediction_layers = 0;
  int max_symbols = 0;         // The most tokens that one frame may emit.
  std::vector<int> durations;  // The numbers of frames that a token or a blank may last.
};

}  // namespace myna
