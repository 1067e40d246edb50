#pragma once

namespace myna::cuda {

// Products and attention of up to this many rows use the kernels of decoding, which take each row by itself.
inline constexpr int kFewRows = 128;

}  // namespace myna::cuda
