#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ops/ops.h"

namespace myna {

enum class MelRecipe : std::uint8_t {
  librosa,  // Its defaults: a Hann window, and Slaney's scale and normalisation from 0 Hz to half the rate.
  kaldi,  // Those of fbank: frames lose their mean and are pre-emphasised, Povey's window, and HTK's scale from 20 Hz.
};

struct MelShape {
  int rate = 0;
  int window = 0;  // Samples under the window.
  int hop = 0;
  int bands = 0;
  int fft_size = window;   // Zeros pad a frame to this length.
  bool symmetric = false;  // Whether the window ends in a zero, as it starts. Otherwise it is periodic.
  MelRecipe recipe = MelRecipe::librosa;
};

std::vector<float> hann_window(const MelShape& shape);

// [bands, fft_size / 2 + 1]: triangles of unit area, or of unit height in Kaldi's recipe.
std::vector<float> mel_filters(const MelShape& shape);

// The power in each mel band. The transform is a convolution, so it runs on any device.
class MelSpectrogram {
 public:
  MelSpectrogram(Ops& ops, const MelShape& shape);

  // [frames, bands]. Frame i is centred on sample i * hop. The samples are mirrored before their start, and zeros
  // follow their end.
  Tensor operator()(Ops& ops, std::span<const float> samples, int frames) const;

  // The two halves of that, for other paddings and other measures of a bin. The first frame starts at the first sample.
  Tensor bin_powers(Ops& ops, std::span<const float> padded) const;
  Tensor bands(Ops& ops, Tensor bins) const { return ops.linear(bins, filters_); }

 private:
  MelShape shape_;
  Linear transform_;
  Linear filters_;
};

}  // namespace myna
