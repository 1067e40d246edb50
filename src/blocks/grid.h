#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "blocks/block.h"

// Compiles a function, and all that it calls, once for each width of vector. The widest that runs is chosen at load.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#define MYNA_VECTORIZED [[gnu::flatten, gnu::target_clones("avx512f", "avx2", "default")]]
#else
#define MYNA_VECTORIZED
#endif

// What the searches for a scale share.
namespace myna::blocks {

// The levels that a value may take, in units of its scale: all integers from `lowest` to `highest`, or IQ4's.
struct Grid {
  static constexpr Grid iq4() { return {kIq4Levels.front(), kIq4Levels.back(), true}; }

  int size() const { return is_iq4 ? static_cast<int>(kIq4Levels.size()) : highest - lowest + 1; }
  int level(int index) const { return is_iq4 ? kIq4Levels[index] : lowest + index; }

  // These are written without branches or look-ups, so that loops over them vectorise.
  float nearest_integer(float value) const {
    constexpr float kShift = 0x1.8p23F;  // Adding it leaves no bits for a fraction.
    return std::min(std::max(value, static_cast<float>(lowest)), static_cast<float>(highest)) + kShift - kShift;
  }

  static float nearest_iq4(float value) {
    float level = kIq4Levels[0];
#pragma GCC unroll 16
    for (int i = 1; i < 16; ++i) level = value > iq4_boundary(i) ? kIq4Levels[i] : level;
    return level;
  }

  static int nearest_iq4_index(float value) {
    int index = 0;
#pragma GCC unroll 16
    for (int i = 1; i < 16; ++i) index += value > iq4_boundary(i) ? 1 : 0;
    return index;
  }

  int nearest_index(float value) const {
    return is_iq4 ? nearest_iq4_index(value) : static_cast<int>(nearest_integer(value)) - lowest;
  }

  static constexpr float iq4_boundary(int i) { return static_cast<float>(kIq4Levels[i - 1] + kIq4Levels[i]) / 2; }

  int lowest = 0;
  int highest = 0;
  bool is_iq4 = false;
};

// A value is scale * level + offset.
struct Fit {
  float scale = 0;
  float offset = 0;
};

// Values that share a scale, at most Block::kMaxLength. The error to minimise is the sum of weight * miss^2.
struct Group {
  int size() const { return static_cast<int>(values.size()); }

  std::span<const float> values;
  std::span<const float> weights;  // Positive.

  // For error feedback, or null: [size, size]. Once value i is rounded, each later value k moves by its error times
  // coupling[i][k], and a miss is counted from the moved value.
  const float* coupling = nullptr;
};

// Far below what any block can hold, and far above where squares underflow.
inline constexpr float kTiny = 1e-15F;

inline float inverse_or_zero(float scale) { return scale > kTiny || scale < -kTiny ? 1 / scale : 0; }

}  // namespace myna::blocks
