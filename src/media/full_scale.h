#pragma once

#include "media/resampler.h"

namespace myna {

// Brings floating-point samples back into range. Such audio may go far beyond 1: a recorder with 32-bit floats never
// clips, and some programs store the values of 16-, 24- or 32-bit integers unscaled.
//
// Audio that stays within 2, as a lossy decoder's overshoot does, is left as it is. Louder audio is divided by the
// power of two just above its peak so far. Samples that are not numbers, or are larger than any integer format's,
// become zero.
class FullScale {
 public:
  explicit FullScale(int rate) : rate_(rate) {}

  void apply(Planes& planes);

 private:
  double rate_;
  float full_scale_ = 1;
  double seconds_scaled_ = 0;    // Since the scale left 1, up to the last frame that was out of range.
  double seconds_in_range_ = 0;  // Since that frame.
};

}  // namespace myna
