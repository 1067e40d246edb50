#pragma once

#include <cmath>

namespace myna {

// A sample from outside may be NaN, or large enough to overflow what is computed from it.
inline float sound_or_silence(float sample) {
  constexpr float kLargest = 65536;  // Floating-point files may go past 1, some up to the range of 16-bit integers.
  return std::abs(sample) <= kLargest ? sample : 0;
}

}  // namespace myna
