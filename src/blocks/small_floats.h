#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "core/half.h"

// Floating-point numbers of 8 bits, named by their bits of exponent and of mantissa.
namespace myna {

// Moved up by this many bits, a positive E4M3 number is an F16 that is `kE4m3OverF16` times too small.
inline constexpr int kE4m3Shift = 7;
inline constexpr float kE4m3OverF16 = 256;

inline constexpr std::uint8_t kE4m3Nan = 0x7F;  // With either sign. There is no infinity.

// It leaves NaN to the caller, since formats differ in what they make of it.
inline float e4m3_to_float(std::uint8_t bits) {
  return f16_to_float((bits & 0x80U) << 8 | (bits & 0x7FU) << kE4m3Shift) * kE4m3OverF16;
}

inline float e5m2_to_float(std::uint8_t bits) { return f16_to_float(bits << 8); }

inline float e8m0_to_float(std::uint8_t bits) {
  if (bits == 0xFF) return std::numeric_limits<float>::quiet_NaN();
  return bits == 0 ? 0x1p-127F : std::bit_cast<float>(std::uint32_t{bits} << 23);
}

}  // namespace myna
