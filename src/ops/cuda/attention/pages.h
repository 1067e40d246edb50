#pragma once

#include <cstddef>

#include "ops/operands.h"

// The cache is [page][layer][head], and each of those holds
//
//   keys, values  [token][channel]
//   scales        [key or value][token], if the channels are int8
namespace myna::cuda {

enum class Side : std::uint8_t { key, value };

constexpr int size_of(Side side, const CacheShape& shape) {
  return side == Side::key ? shape.head_size : shape.value_size;
}

constexpr int channel_bytes(CacheType type) { return type == CacheType::f32 ? 4 : type == CacheType::f16 ? 2 : 1; }

constexpr std::size_t head_page_bytes(const CacheShape& shape) {
  const std::size_t scale_bytes = shape.type == CacheType::int8 ? sizeof(float) : 0;
  return ((shape.head_size + shape.value_size) * channel_bytes(shape.type) + 2 * scale_bytes) * kPageTokens;
}

constexpr std::size_t page_bytes(const CacheShape& shape) {
  return head_page_bytes(shape) * shape.layers * shape.heads;
}

// Where the heads of one layer are.
struct LayerPages {
  static constexpr LayerPages of(const CacheLayer& cache) {
    return {cache.data + cache.layer * cache.shape.heads * head_page_bytes(cache.shape), page_bytes(cache.shape)};
  }

  std::byte* first;    // The first head in page 0.
  std::size_t stride;  // Bytes from one page to the next.
};

}  // namespace myna::cuda
