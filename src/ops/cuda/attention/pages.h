#pragma once

#include <cstddef>

#include "ops/operands.h"

// The cache is [page][layer][head], and each of those holds
//
//   keys, values  [token][channel]
//   scales        [key or value][token], if the channels are int8
namespace myna::cuda {

enum class Side : std::uint8_t { key, value };

constexpr int channel_bytes(CacheType type) { return type == CacheType::f32 ? 4 : type == CacheType::f16 ? 2 : 1; }

constexpr std::size_t head_page_bytes(const CacheShape& shape) {
  const std::size_t scale_bytes = shape.type == CacheType::int8 ? sizeof(float) : 0;
  return (shape.head_size * channel_bytes(shape.type) + scale_bytes) * 2 * kPageTokens;
}

constexpr std::size_t page_bytes(const CacheShape& shape) {
  return head_page_bytes(shape) * shape.layers * shape.heads;
}

// One head of one sequence, in one layer.
class CachedHead {
 public:
  constexpr CachedHead(const CacheLayer& cache, int head, const int* pages)
      : first_(cache.data + (cache.layer * cache.shape.heads + head) * head_page_bytes(cache.shape)),
        pages_(pages),
        page_bytes_(page_bytes(cache.shape)),
        token_bytes_(cache.shape.head_size * channel_bytes(cache.shape.type)) {}

  constexpr std::byte* channels(Side side, int position) const {
    return page(position) + slot(side, position) * token_bytes_;
  }

  constexpr std::byte* scale(Side side, int position) const {
    return page(position) + 2 * kPageTokens * token_bytes_ + slot(side, position) * sizeof(float);
  }

 private:
  static constexpr int slot(Side side, int position) {
    return static_cast<int>(side) * kPageTokens + position % kPageTokens;
  }

  constexpr std::byte* page(int position) const { return first_ + pages_[position / kPageTokens] * page_bytes_; }

  std::byte* first_;
  const int* pages_;
  std::size_t page_bytes_;
  int token_bytes_;
};

}  // namespace myna::cuda
