#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/element_type.h"
#include "core/stored_tensor.h"

// Every quantized type is one scheme with different numbers. A block is cut into groups, and a value in group g is
//
//   unit * scale * group_scales[g] * (code - zero) + min * group_mins[g]
//
// where a type with uneven levels looks its code up in a table in place of subtracting `zero`.
// Kernels see only this form, so a new type needs its unpacking and little else.
namespace myna {

using Levels = std::array<std::int8_t, 16>;
inline constexpr Levels kIq4Levels{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
inline constexpr Levels kFp4Levels{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};  // Doubled.
inline constexpr Levels kSignLevels{-1, 1};

// In the types of codebook.h, a code's top bit is a sign. IQ1's is that of an eighth which is added to -1, 0 or 1.
inline constexpr Levels kIq1Levels{-7, 1, 9, 0, 0, 0, 0, 0, -9, -1, 7};
inline constexpr Levels kIq2Levels{8, 25, 43, 0, 0, 0, 0, 0, -8, -25, -43};
inline constexpr Levels kIq3XxsLevels{2, 6, 10, 14, 18, 22, 26, 31, -2, -6, -10, -14, -18, -22, -26, -31};
inline constexpr Levels kIq3SLevels{1, 3, 5, 7, 9, 11, 13, 15, -1, -3, -5, -7, -9, -11, -13, -15};

// An NVFP4 tensor's own scale is tiny, so a block's F16 holds it in these units.
inline constexpr float kNvfp4ScaleUnit = 0x1p-12F;

struct BlockForm {
  int length = 0;  // Values in a block.
  int group = 0;   // Values in a group.
  int bits = 0;    // Of a code.
  int zero = 0;
  bool has_min = false;
  bool has_levels = false;
  bool bf16_scale = false;
  Levels levels{};
  float unit = 1;            // A power of two.
  bool e4m3_groups = false;  // The groups' scales are positive 8-bit floats, and not integers.

  constexpr int groups() const { return length / group; }

  // In magnitude.
  constexpr int largest_level() const {
    if (!has_levels) return std::max(zero, (1 << bits) - 1 - zero);
    return std::max<int>(-std::ranges::min(levels), std::ranges::max(levels));
  }
};

constexpr BlockForm codebook_block_form(int group, const Levels& levels, float unit) {
  return {.length = 256, .group = group, .bits = 4, .has_levels = true, .levels = levels, .unit = unit};
}

constexpr BlockForm block_form(ElementType type) {
  switch (type) {
      // clang-format off
    case ElementType::q4_0: return {.length = 32,  .group = 32, .bits = 4, .zero = 8};
    case ElementType::q4_1: return {.length = 32,  .group = 32, .bits = 4, .has_min = true};
    case ElementType::q5_0: return {.length = 32,  .group = 32, .bits = 5, .zero = 16};
    case ElementType::q5_1: return {.length = 32,  .group = 32, .bits = 5, .has_min = true};
    case ElementType::q8_0: return {.length = 32,  .group = 32, .bits = 8, .zero = 128};
    case ElementType::q2_k: return {.length = 256, .group = 16, .bits = 2, .has_min = true};
    case ElementType::q3_k: return {.length = 256, .group = 16, .bits = 3, .zero = 4};
    case ElementType::q4_k: return {.length = 256, .group = 32, .bits = 4, .has_min = true};
    case ElementType::q5_k: return {.length = 256, .group = 32, .bits = 5, .has_min = true};
    case ElementType::q6_k: return {.length = 256, .group = 16, .bits = 6, .zero = 32};
    case ElementType::tq1_0:
    case ElementType::tq2_0: return {.length = 256, .group = 256, .bits = 2, .zero = 1};
    case ElementType::iq4_nl: return {.length = 32,  .group = 32, .bits = 4, .has_levels = true, .levels = kIq4Levels};
    case ElementType::iq4_xs: return {.length = 256, .group = 32, .bits = 4, .has_levels = true, .levels = kIq4Levels};
    case ElementType::mxfp4:
      return {.length = 32, .group = 32, .bits = 4, .has_levels = true, .bf16_scale = true, .levels = kFp4Levels};
    case ElementType::nvfp4:
    case ElementType::scaled_nvfp4:
      return {.length = 64, .group = 16, .bits = 4, .has_levels = true, .levels = kFp4Levels,
              .unit = kNvfp4ScaleUnit / 2, .e4m3_groups = true};
    case ElementType::q1_0: return {.length = 128, .group = 128, .bits = 1, .has_levels = true, .levels = kSignLevels};
    case ElementType::q2_0: return {.length = 64,  .group = 64,  .bits = 2, .zero = 1};
    case ElementType::iq1_s:   return codebook_block_form(32, kIq1Levels, 0.125F);
    case ElementType::iq1_m:   return codebook_block_form(16, kIq1Levels, 0.125F);
    case ElementType::iq2_xxs: return codebook_block_form(32, kIq2Levels, 0.125F);
    case ElementType::iq2_xs:
    case ElementType::iq2_s:   return codebook_block_form(16, kIq2Levels, 0.125F);
    case ElementType::iq3_xxs: return codebook_block_form(32, kIq3XxsLevels, 0.5F);
    case ElementType::iq3_s:   return codebook_block_form(32, kIq3SLevels, 1);
    default:                return {};
      // clang-format on
  }
}

struct Block {
  static constexpr int kMaxLength = 256;
  static constexpr int kMaxGroups = 16;

  std::uint16_t scale = 0;  // F16 unless the form says otherwise, as is `min`.
  std::uint16_t min = 0;
  std::array<std::int8_t, kMaxGroups> group_scales{1};  // A block of one group has none of its own.
  std::array<std::int8_t, kMaxGroups> group_mins{1};
  std::array<std::uint8_t, kMaxLength> codes{};
};

// Reads one block of a quantized type. `block` is new, or last held the same type.
void unpack_block(ElementType type, const std::byte* bytes, Block& block);
void pack_block(ElementType type, const Block& block, std::byte* bytes);  // Its inverse, if `can_encode(type)`.

// What a group's levels are multiplied by.
float group_scale(const BlockForm& form, const Block& block, int group);

// Fills `values` from whole blocks of any type, floating-point ones included.
void decode_values(ElementType type, const std::byte* bytes, std::span<float> values);
std::vector<float> decode_values(const StoredTensor& tensor);

}  // namespace myna
