#pragma once

#include <vector>

#include "media/resampler.h"

namespace myna {

// Mixes channels to one, as a weighted mean with two repairs for faulty wiring. A channel that has never sounded is
// left out, so that it does not lower the level. A channel that mirrors those before it is inverted, so that it does
// not cancel them.
class MonoMixer {
 public:
  MonoMixer(const AVChannelLayout& layout, int rate);

  // One plane, valid until the next call. It is `planes` itself if there is only one.
  const Planes& mix(Planes& planes);

 private:
  // The sums of products fade with time, so that they describe the last second or so.
  struct Channel {
    float weight = 1;
    bool has_sounded = false;
    bool inverted = false;
    double energy = 0;
    double mix_energy = 0;  // Of the channels before this one.
    double product_with_mix = 0;
  };

  int rate_;
  std::vector<Channel> channels_;
  Planes output_{1};
};

}  // namespace myna
