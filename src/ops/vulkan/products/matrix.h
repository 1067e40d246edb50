#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "blocks/block.h"
#include "ops/vulkan/driver/arguments.h"

// Weights are stored in strips of 8 outputs, whose inputs are cut into runs of 32. Neighbouring threads take the
// outputs of a strip, so the output is the last index of every array. A strip holds, in this order,
//
//   pieces    [run][piece][output]  16 bytes: floats, halves, codes of 8 bits, or the low 4 bits of shorter codes
//   two bits  [run][output]         the next bits of the codes, if they have 2, 3 or 6
//   one bit   [run][output]         their top bit, if they have 1, 3 or 5
//   groups    [run][output]         the scales and then the minimums of the run's groups, if a block has several
//   blocks    [block][output]       the scale, and the minimum if there is one
//
// So codes and scales are those of blocks/block.h, unrounded. shaders/products/weights.glsl reads them.
namespace myna::vulkan {

// Consecutive outputs of a matrix that are stored alike.
struct Band {
  bool is_like(const Band& other) const {
    return type == other.type && first_output == other.first_output && outputs == other.outputs &&
           inputs == other.inputs;
  }

  int runs() const { return divide_up(inputs, kRunInputs); }
  int strips() const { return divide_up(outputs, kStripOutputs); }
  int storage() const { return format[0]; }

  const std::byte* data = nullptr;
  ElementType type = ElementType::f32;
  int first_output = 0, outputs = 0, inputs = 0;
  int strip_bytes = 0;
  std::array<int, 14> format{};  // The constants of weights.glsl.
};

struct VulkanMatrix : PackedMatrix {
  static const std::vector<Band>& bands_of(const PackedMatrix& matrix) {
    return static_cast<const VulkanMatrix&>(matrix).bands;
  }

  std::vector<Band> bands;
  std::vector<Memory> memory;
};

}  // namespace myna::vulkan
