#pragma once

#include <span>
#include <vector>

#include "asr/parakeet/config.h"
#include "nn/weights.h"

namespace myna {

// Treats the spectrogram as an image, and halves both of its sides three times with 3 by 3 convolutions: first a full
// one, and then two that are split into a depthwise and a pointwise part.
class ParakeetSubsampling {
 public:
  ParakeetSubsampling(const Weights& weights, Ops& ops, const ParakeetConfig& config);

  // `features` is [frames, bands], and `out` is [frames / 8 rounded up, width].
  void operator()(Ops& ops, std::span<const float> features, Tensor out) const;

 private:
  struct Stage {
    DepthwiseFilter depthwise;
    Linear pointwise;
  };

  // These give some frames of the image after a number of halvings, as [frames * bands left, channels].
  Tensor halved(Ops& ops, std::span<const float> features, int halvings, RowRange frames) const;
  Tensor halved_once(Ops& ops, std::span<const float> features, RowRange frames) const;

  int bands_;
  Linear first_;
  std::vector<Stage> stages_;
  Linear out_;
};

}  // namespace myna
