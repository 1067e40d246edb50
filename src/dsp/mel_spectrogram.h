#pragma once

#include <span>
#include <vector>

#include "ops/ops.h"

namespace myna {

struct MelShape {
  int rate = 0;
  int window = 0;  // Samples under the periodic Hann window, and in the transform.
  int hop = 0;
  int bands = 0;  // Slaney's scale and normalisation, from 0 Hz to half the rate: librosa's defaults.
};

// [bands, window / 2 + 1]: triangles of unit area.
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
