#pragma once

#include <cstddef>

namespace myna {

// The bytes of a text from `begin` up to, but not including, `end`.
struct ByteRange {
  std::size_t begin = 0, end = 0;

  bool operator==(const ByteRange&) const = default;
};

}  // namespace myna
