#pragma once

#include <array>
#include <cstdint>

#include "blocks/codebook.h"
#include "blocks/codebook_points.h"
#include "ops/cuda/products/matrix.h"

// The codebooks of blocks/codebook.h, as a GPU's tiles use them.
namespace myna::cuda {

// Reorders an octet's codes as a tile's words hold them: the first of each pair in the low half, and the second in
// the high half.
constexpr std::uint32_t in_pair_order(std::uint32_t codes) {
  std::uint32_t word = 0;
  for (int i = 0; i < kOctet; ++i) word |= (codes >> (i % 4 * 8 + i / 4 * 4) & 15) << (i / 2 * 4 + i % 2 * 16);
  return word;
}

// Q1_0's only point, and then every codebook's.
constexpr auto all_points_in_pair_order() {
  std::array<std::uint32_t, 1 + blocks::kPoints.size()> all{};
  for (std::size_t i = 0; i < blocks::kPoints.size(); ++i) all[1 + i] = in_pair_order(blocks::kPoints[i]);
  return all;
}

constexpr bool is_stored_as_points(ElementType type) { return has_codebook(type) || type == ElementType::q1_0; }

// Q1_0 has no fields but its signs.
constexpr CodebookForm fields_of_points(ElementType type) {
  return has_codebook(type) ? codebook_form(type) : CodebookForm{.point_length = kOctet, .signs = evenly(0, 8, 8)};
}

inline PointPlanes planes_of(ElementType type) {
  if (type == ElementType::q1_0) return {};
  const CodebookForm book = codebook_form(type);
  PointPlanes planes{.index_words = static_cast<std::uint8_t>(kOctet / book.point_length),
                     .high_bits = static_cast<std::uint8_t>(book.index_bits() - 8),
                     .signs_octets = book.signs.width == 1,
                     .first_point = 1 + blocks::first_point(type),
                     .unit = block_form(type).unit};
  planes.extra_bytes = divide_up(PointPlanes::kFirstHighBit + 4 * planes.index_words * planes.high_step(), 8);
  return planes;
}

}  // namespace myna::cuda
