#pragma once

#include <cstddef>
#include <span>

#include "core/element_type.h"

namespace myna::gpu {

// Whether these weights can be decoded to F16 without overflow. Blocks are judged by their scales, whatever their
// codes. The host checks this so that it need not wait for the GPU's verdict on each matrix.
bool fits_half(ElementType type, std::span<const std::byte> bytes);

}  // namespace myna::gpu
