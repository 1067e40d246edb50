#pragma once

#include <cstdint>

namespace myna {

// What weights and caches are held in, and so what products are computed in.
enum class Precision : std::uint8_t {
  f32,   // Exact: quantized weights are decoded.
  f16,   // Half the memory, with float32 arithmetic. Quantized weights stay as they are, here and below.
  bf16,  // The same, with float32's range and fewer digits. A processor that multiplies BF16 rounds activations to it.
  int8,  // Integer products. Weights and activations are rounded to 8 bits, in groups that share a scale.
  int4,  // The same, with 4-bit weights wherever a row is whole blocks.

  // Integer products that are exact to about 1 part in 2,000, for waveforms and embeddings. Quantized weights are
  // decoded.
  int16,
};

}  // namespace myna
