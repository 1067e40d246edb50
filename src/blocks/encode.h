#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/element_type.h"

namespace myna {

// How hard to look for a block's scales.
enum class Search : std::uint8_t {
  plain,  // None: the extreme values go on the end levels.
  quick,  // A few scales near the plain one, tried side by side.
  exact,  // The least weighted error of any scale. For types with a min or of over 5 bits, the widest search.
};

struct EncodeOptions {
  std::span<const float> importances;  // The mean square of each column's input, or empty. Finite and not negative.
  std::optional<Search> search;        // By default, the one that loses least in the time allowed.
};

bool can_encode(ElementType type);

// The inverse of decode_values. `values` is one row of whole blocks, all finite, and `bytes` has room for
// byte_count(type, values.size()). Values beyond a block type's range saturate. Any processor gives the same bytes.
void encode_values(ElementType type, std::span<const float> values, std::byte* bytes,
                   const EncodeOptions& options = {});

}  // namespace myna
