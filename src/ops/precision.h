#pragma once

#include <cstdint>

namespace myna {

// What weights and caches are held in, and so what products are computed in.
enum class Precision : std::uint8_t {
  f32,   // Exact: quantized weights are decoded.
  f16,   // Half the memory, with float32 arithmetic. Quantized weights stay as they are, here and below.
  bf16,  // The same, with float32's range and fewer digits.
  int8,  // Integer products. Weights and activations are rounded to 8 bits, in groups that share a scale.
};

}  // namespace myna
