#pragma once

namespace myna::vulkan {

// Products and attention of up to this many rows use the shaders of decoding, which take each row by itself. They use
// no matrix units, so the limit is lower than CUDA's.
inline constexpr int kFewRows = 32;

}  // namespace myna::vulkan
