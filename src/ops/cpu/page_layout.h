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
        value_size(cache.shape.value_size),
        key_bytes(bytes_of_keys(cache.shape)),
        page_bytes(bytes_per_page(cache.shape)),
        slab_bytes(bytes_per_slab(cache.shape)),
        first(cache.data + page_bytes * kSlabPages * (layer * cache.shape.heads + head)) {}

  static bool has_scales(CacheType type) { return type == CacheType::int8 || type == CacheType::k12v8; }

  static std::size_t bytes_of_keys(const CacheShape& shape) {
    const std::size_t channels = std::size_t{kPageTokens} * shape.head_size;
    if (has_scales(shape.type)) return shape.type == CacheType::int8 ? channels : channels * 3 / 2;
    return channels * (shape.type == CacheType::f32 ? 4 : 2);
  }

  static std::size_t bytes_per_page(const CacheShape& shape) {
    const std::size_t channels = std::size_t{kPageTokens} * shape.value_size;
    if (has_scales(shape.type)) return bytes_of_keys(shape) + channels + sizeof(PageScales);
    return bytes_of_keys(shape) + channels * (shape.type == CacheType::f32 ? 4 : 2);
  }

  static std::size_t bytes_per_slab(const CacheShape& shape) {
    return bytes_per_page(shape) * kSlabPages * shape.layers * shape.heads;
  }

  std::byte* page(int number) const {
    return first + number / kSlabPages * slab_bytes + number % kSlabPages * page_bytes;
  }

  CacheType type;
  int size, value_size;   // Of a key and of a value.
  std::size_t key_bytes;  // Of a page. Its values follow them.
  std::size_t page_bytes;
  std::size_t slab_bytes;
  std::byte* first;
};

}  // namespace myna::cpu
