#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "nn/weights.h"

namespace myna {

// A trained batch norm, which is a scale and a shift for each channel.
struct BatchNorm {
  enum class Affine : std::uint8_t { yes, no };  // Whether it has a weight and a bias of its own.

  BatchNorm(const Weights& weights, int channels, Affine affine = Affine::yes);

  // Scales the weights, [channels, inputs], of the layer before it. The shift is then that layer's bias.
  std::vector<float> folded_into(std::vector<float> weights) const;

  Buffer as_affine(const Weights& weights) const;  // For a Prologue.

  std::vector<float> scale, shift;
};

}  // namespace myna
