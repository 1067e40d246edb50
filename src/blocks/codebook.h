#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "blocks/block.h"

// The types IQ1 to IQ3 store no code for each value. Eight or four values at a time are a point of a codebook, which
// ggml calls a grid. A point gives the low three bits of its values' codes, and a sign gives the top one.
//
// A block of 256 values is an F16 scale and then whole 32-bit words. The types differ only in where their fields lie
// in those words, so one reader on each back end serves them all.
namespace myna {

// A numbered series of fields among a block's words. They come in runs, and none lies in two words.
struct BitSeries {
  constexpr int position(int index) const { return first + index / run * run_step + index % run * step; }

  // `words[i]` is the block's word i.
  template <class Words>
  constexpr std::uint32_t read(const Words& words, int index) const {
    const auto bit = static_cast<unsigned>(position(index));
    return words[bit / 32] >> bit % 32 & ((1U << width) - 1);
  }

  int first = 0;  // In bits, as are the width and the steps.
  int width = 0;  // A series that a type lacks has none, and reads as zeros.
  int step = 0;   // From a field to the next of its run.
  int run = 1;    // Fields in a run.
  int run_step = step;
};

constexpr BitSeries evenly(int first, int width, int step) { return {first, width, step}; }

inline constexpr int kOctet = 8;  // The values whose signs are one field.
inline constexpr std::uint32_t kSignBits = 0x88888888;

struct CodebookForm {
  constexpr int index_bits() const { return low_indices.width + high_indices.width; }
  constexpr int scale_bytes() const { return scale_quarters.width == 0 ? 2 : 0; }  // Before the words.

  template <class Words>
  constexpr std::uint32_t index(const Words& words, int point) const {
    return low_indices.read(words, point) | high_indices.read(words, point) << low_indices.width;
  }

  // The codes of an octet. Byte i has that of value i in its low half, and that of value i + 4 in its high half.
  template <class Words>
  constexpr std::uint32_t codes(const Words& words, const std::uint32_t* points, int octet) const {
    const std::uint32_t magnitudes = point_length == kOctet
                                         ? points[index(words, octet)]
                                         : points[index(words, 2 * octet)] | points[index(words, 2 * octet + 1)] << 4;
    return magnitudes | spread_signs(signs.read(words, octet));
  }

  // The F16 of a block that starts with these 16 bits.
  template <class Words>
  constexpr std::uint16_t block_scale(std::uint16_t start, const Words& words) const {
    if (scale_bytes() > 0) return start;
    std::uint32_t bits = 0;
    for (int i = 0; i < 4; ++i) bits |= scale_quarters.read(words, i) << 4 * i;
    return static_cast<std::uint16_t>(bits);
  }

  template <class Words>
  constexpr int group_scale(const Words& words, int group) const {
    return static_cast<int>(2 * group_scales.read(words, group) + 1);
  }

  // Moves each of an octet's signs to the top bit of its code.
  constexpr std::uint32_t spread_signs(std::uint32_t field) const {
    if (signs.width == 1) return field * kSignBits;
    // Four copies of seven signs, of which copy i has the signs i and i + 4 at the top of the halves of byte i.
    const std::uint32_t seven = (field & 0x7F) * (1U << 3 | 1U << 10 | 1U << 17 | 1U << 24) & kSignBits;
    const std::uint32_t eighth = signs.width == 7 ? seven * 0x11111111U : field << 24;  // The product adds them up.
    return seven | (eighth & 0x80000000U);
  }

  int point_length = 0;  // In values.
  BitSeries low_indices, high_indices;

  // Of each octet: eight signs, or seven with an eighth that makes the negative ones even, or one for all.
  BitSeries signs;
  BitSeries group_scales;
  BitSeries scale_quarters;  // IQ1_M has no F16 before its words. These hold it, lowest first.
};

constexpr CodebookForm codebook_form(ElementType type) {
  switch (type) {
      // clang-format off
    //                                 Low indices       High indices         Signs               Groups' scales
    case ElementType::iq1_s:   return {8, evenly(0, 8, 8),  {256, 3, 3, 4, 16}, {271, 1, 0, 4, 16}, evenly(268, 3, 16)};
    case ElementType::iq1_m:   return {8, evenly(0, 8, 8),  evenly(256, 3, 4),  evenly(259, 1, 4),  {384, 3, 3, 4, 16},
                                       evenly(396, 4, 16)};
    case ElementType::iq2_xxs: return {8, {0, 8, 8, 4, 64}, {},                 {32, 7, 7, 4, 64},  evenly(60, 4, 64)};
    case ElementType::iq2_xs:  return {8, evenly(0, 9, 16), {},                 evenly(9, 7, 16),   evenly(512, 4, 4)};
    case ElementType::iq2_s:   return {8, evenly(0, 8, 8),  evenly(512, 2, 2),  evenly(256, 8, 8),  evenly(576, 4, 4)};
    case ElementType::iq3_xxs: return {4, evenly(0, 8, 8),  {},                 {512, 7, 7, 4, 32}, evenly(540, 4, 32)};
    case ElementType::iq3_s:   return {4, evenly(0, 8, 8),  evenly(512, 1, 1),  evenly(576, 8, 8),  evenly(832, 4, 4)};
    default:                   return {};
      // clang-format on
  }
}

constexpr bool has_codebook(ElementType type) { return codebook_form(type).point_length > 0; }

// A type's points, laid out as CodebookForm::codes gives them. Those of four values fill the bytes' low halves.
std::span<const std::uint32_t> codebook_points(ElementType type);

// A block's fields, wherever they lay.
struct CodebookBlock {
  static constexpr int kMaxWords = 27;

  CodebookBlock(ElementType type, const std::byte* bytes);

  std::uint16_t scale = 0;  // F16.
  int word_count;
  std::array<std::uint32_t, kMaxWords> words;
};

void unpack_codebook_block(ElementType type, const std::byte* bytes, Block& block);

}  // namespace myna
