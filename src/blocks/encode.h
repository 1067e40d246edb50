#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/element_type.h"

namespace myna {

// How hard to look for a block's scales.
enum class ScaleSearch : std::uint8_t {
  plain,  // None: the extreme values go on the end levels.
  quick,  // 16 scales near the plain one, tried side by side.
  wide,   // Several times as many.
  exact,  // The least weighted error of any scale. Q8_0 and the types with a min get the wide search.
};

struct RoundingOptions {
  std::span<const float> importances;  // The mean square of each column's input, or empty. Finite and not negative.
  std::optional<ScaleSearch> search;   // By default, the one that has measured best for the type.
};

bool can_encode(ElementType type);

// The inverse of decode_values. `values` is one row of whole blocks, all finite, and `bytes` has room for
// byte_count(type, values.size()). Values beyond a block type's range saturate. Any processor gives the same bytes.
void encode_values(ElementType type, std::span<const float> values, std::byte* bytes,
                   const RoundingOptions& options = {});

}  // namespace myna
