#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include "blocks/fitter.h"

namespace myna::blocks {

// No block holds a larger magnitude, and values within it keep every sum of squares finite.
inline constexpr float kLargestValue = 0x1p28F;

inline float within_range(float value) { return std::min(std::max(value, -kLargestValue), kLargestValue); }

// A factor of a value's weight, given its row's variance. It does not follow from the error of the layer's output, but
// models lose less when their large weights are kept well.
inline float emphasis(float value, float variance) { return std::sqrt(1 + value * value * (1 / (variance + kTiny))); }

// The nearest finite F16, in a form that vectorises. The shift leaves a float's sum with only the bits that an F16 has.
inline float nearest_f16(float value) {
  const float magnitude = std::min(std::abs(value), 65504.0F);
  const auto power = std::bit_cast<float>(std::bit_cast<std::uint32_t>(magnitude) & 0x7F800000U);
  const float shift = std::max(power, 0x1p-14F) * 0x1p13F;
  return std::copysign(magnitude + shift - shift, value);
}

// Turns values into one type's blocks. It never changes, so threads may share it.
class Rounder {
 public:
  Rounder(ElementType type, ScaleSearch search);

  void round_block(const Group& whole, Block& block) const;

  // The same in two steps, between which error feedback moves the values. The first sets the scale and the min that a
  // block's groups share. The second sets a group's own scales and its codes, and gives the values as rounded.
  void choose_shared_scales(const Group& whole, Block& block) const;
  void round_group(const Group& group, int index, Block& block, std::span<float> rounded) const;

  const BlockForm& form() const { return form_; }

 private:
  using Fits = std::array<Fit, Block::kMaxGroups>;

  Group group_of(const Group& whole, int index) const;
  Fits fit_groups(const Group& whole, Block& block) const;
  Fit choose_stored_fit(const Group& group, const Fit& ideal, const Block& block, std::span<float> moved = {}) const;
  Trials neighbours(const Fit& ideal, const Block& block) const;
  void make_storable(Trials& trials, const Block& block) const;
  Fit store(const Fit& fit, int index, Block& block) const;
  void set_codes(const Group& group, const Fit& fit, int index, Block& block) const;

  BlockForm form_;
  ScaleSearch search_;
  Fitter values_;
  Fitter scales_;  // Of the groups' scales, and of their mins.
};

}  // namespace myna::blocks
