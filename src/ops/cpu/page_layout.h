#pragma once

#include <array>
#include <cstddef>

#include "ops/operands.h"

// One head's page holds its keys with the tokens side by side, so that scores come out a token per lane, and then its
// values with the channels side by side.
//
//   floats  keys [channel][token], values [token][channel]
//   int8    keys [quad of channels][token][4], values [quad of tokens][channel][4], PageScales
//   k12v8   keys [8 channels][3][token][2] in 16 bits (see simd/short_pages-inl.h), and then as in int8
namespace myna::cpu {

// Each token's key and value has a scale of its own.
struct PageScales {
  std::array<float, kPageTokens> key;
  std::array<float, kPageTokens> value_log2;  // Added to a score, it folds the scale into the token's weight.
  std::array<float, kPageTokens> value_inverse;
};

// One head of one layer.
struct HeadPages {
  // The cache is [slab][layer][head][page]: a head is read in long runs, and memory is touched a slab at a time.
  static constexpr int kSlabPages = 32;

  HeadPages(const CachePages& cache, int layer, int head)
      : type(cache.shape.type),
        size(cache.shape.head_size),
        page_bytes(bytes_per_page(cache.shape)),
        slab_bytes(bytes_per_slab(cache.shape)),
        first(cache.data + page_bytes * kSlabPages * (layer * cache.shape.heads + head)) {}

  static std::size_t bytes_per_page(const CacheShape& shape) {
    const std::size_t values = std::size_t{2} * kPageTokens * shape.head_size;
    if (shape.type == CacheType::int8) return values + sizeof(PageScales);
    if (shape.type == CacheType::k12v8) return values * 5 / 4 + sizeof(PageScales);
    return values * (shape.type == CacheType::f32 ? 4 : 2);
  }

  static std::size_t bytes_per_slab(const CacheShape& shape) {
    return bytes_per_page(shape) * kSlabPages * shape.layers * shape.heads;
  }

  std::byte* page(int number) const {
    return first + number / kSlabPages * slab_bytes + number % kSlabPages * page_bytes;
  }

  CacheType type;
  int size;
  std::size_t page_bytes;
  std::size_t slab_bytes;
  std::byte* first;
};

}  // namespace myna::cpu
