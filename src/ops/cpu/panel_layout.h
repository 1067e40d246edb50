#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "blocks/block.h"
#include "blocks/codebook.h"
#include "core/memory.h"

// A packed matrix is cut into panels of as many outputs as a register tile is wide. Within a panel everything is
// stored output by output, side by side, so that a vector load gives each lane its own output.
//
// Codes come in quads: four consecutive inputs of one output, which is what one lane of a dot instruction takes.
namespace myna::cpu {

inline constexpr int kQuad = 4;

// An 8-bit code's zero. x86 multiplies unsigned bytes by signed ones; Arm multiplies two signed ones.
#ifdef __x86_64__
inline constexpr int kByteZero = 128;
#else
inline constexpr int kByteZero = 0;
#endif

enum class PanelKind : std::uint8_t {
  floats,   // Input by input, in F32, F16 or BF16.
  pairs,    // Pair by pair of inputs, in BF16, for a processor that multiplies them so.
  shorts,   // Float scales, crossed sums, and then pair by pair of inputs, in 16-bit codes.
  wide,     // Group by group: float scales, float mins if there are any, then quads of whole bytes.
  compact,  // Block by block, in about as many bits as the file used. Widened as it is read.
};

// Where a compact block's fields lie, in bytes for each output.
struct CompactBlock {
  // Codes come in chunks of 8 quads: a plane of their low bits, then one of the rest. A byte of a plane holds the
  // same place of several consecutive quads, the first in its lowest bits.
  static constexpr int kChunk = 32;

  constexpr explicit CompactBlock(const BlockForm& form)
      : low_bits(static_cast<int>(std::bit_floor(static_cast<unsigned>(form.bits)))),
        high_bits(form.bits - low_bits),
        group_scales(form.has_min ? 4 : 2),
        group_mins(group_scales + (form.groups() > 1 ? form.groups() : 0)),
        codes(group_mins + (form.groups() > 1 && form.has_min ? form.groups() : 0)),
        bytes(codes + form.length * form.bits / 8) {}

  int low_bits, high_bits;
  int scale = 0, min = 2;  // F16.
  int group_scales, group_mins, codes;
  int bytes;
};

// The same for a type with a codebook, in 32-bit words after the F16 scale. It has the file's fields, where vectors
// reach them in the fewest steps, and takes at most four bytes more. Four consecutive points are a set.
struct CompactPoints {
  // `width` bits of the indices of a set, which lie from bit `shift` of each byte of a word, and go to bit 8 + `place`.
  struct HighBits {
    int word, shift, width, place;
  };

  constexpr explicit CompactPoints(ElementType type) : CompactPoints(codebook_form(type), block_form(type)) {}

  constexpr CompactPoints(const CodebookForm& book, const BlockForm& form)
      : point_length(book.point_length),
        sets(form.length / point_length / kQuad),
        high_bits(book.index_bits() - 8),
        signs_octets(book.signs.width == 1),
        low_bytes(form.groups() / 8),
        high_planes(low_bytes + sets),
        signs(high_planes + sets * high_bits / 8),
        words(signs + (signs_octets ? 1 : form.length / CompactBlock::kChunk)) {}

  constexpr int bytes() const { return 2 + 4 * words; }

  // A plane of two bits, and then one of one bit. A type may lack either.
  constexpr std::array<HighBits, 2> high_parts(int set) const {
    const int first = high_bits & 2;
    return {{{high_planes + set / 4, set % 4 * 2, first, 0},
             {high_planes + sets * first / 8 + set / 8, set % 8, high_bits & 1, first}}};
  }

  int point_length, sets;
  int high_bits;      // Of an index, above its low byte.
  bool signs_octets;  // An octet has one sign, and the first is the top bit of one word.

  // The groups' scales come first, in four bits each. A word of signs is those of a chunk's four octets, as
  // CodebookForm::spread_signs gives them, with those of octet i moved down by i.
  int low_bytes, high_planes, signs, words;
};

// Whether the products of so many of its levels with any signed bytes add up within 16 bits.
constexpr bool sums_in_16_bits(const BlockForm& form, int products) {
  return products * 127 * form.largest_level() <= 32767;
}

// Whether its codes, once unpacked, take about all eight bits.
constexpr bool fills_bytes(const BlockForm& form) { return form.bits == 8 || !sums_in_16_bits(form, 2 * kQuad); }

constexpr BlockForm packed_form(ElementType type) {
  BlockForm form = block_form(type);
  if (fills_bytes(form)) {
    form.zero = kByteZero;
  } else if (form.has_levels) {
    form.zero = form.largest_level();  // Its codes are unpacked to their levels plus this.
  }
  return form;
}

constexpr int wide_group_bytes(const BlockForm& form) { return (form.has_min ? 8 : 4) + form.group; }

// Codes of 16 bits have a Euclidean length below the root of 2^31, so a product of two such rows cannot overflow 32
// bits. Each is below 2^14, so that Winograd's product can add two of them.
inline constexpr float kShortLength = 46000;
inline constexpr float kLargestShort = 16383;

// What a row of 16-bit codes has besides them.
struct ShortTail {
  float scale;
  std::int32_t crossed;  // For Winograd's product: the first `crossed_pairs` pairs of codes times as many next ones.
};

// About a third of a row's pairs, in whole vectors.
constexpr int crossed_pairs(int inputs) { return inputs / (2 * 3 * 16) * 16; }

// A row of activations that is rounded to 8 bits is a series of groups. A group is one of these, and then its runs.
struct RowGroup {
  float scale;
  float sum;  // Of the rounded values, which the weights' min multiplies.
};

// How a row of activations is rounded to 8 bits for one form of weights. A run is the inputs whose products are summed
// in one integer. It is stored as the 32 bits that this sum starts from, which cancel the weights' zero, and then its
// codes.
//
// Without a dot instruction, x86 multiplies pairs of bytes into 16 bits, and widening those costs as much again. So
// there a run is summed in two 16-bit halves, one for each pair of a quad, and is short enough for them not to
// overflow.
struct ByteRounding {
  static constexpr int kStep = 4 * kQuad;  // Runs are multiples of this.

  constexpr ByteRounding() = default;
  constexpr ByteRounding(const BlockForm& weights, bool sums_in_halves)
      : group(weights.group),
        run(sums_in_halves ? (group == 2 * kStep && sums_in_16_bits(weights, kStep) ? group : kStep) : group),
        zero(weights.zero),
        in_halves(sums_in_halves),
        bounded(sums_in_halves && fills_bytes(weights)) {}
  bool operator==(const ByteRounding&) const = default;

  constexpr int run_bytes() const { return sizeof(std::int32_t) + run; }
  constexpr int group_bytes() const { return sizeof(RowGroup) + group / run * run_bytes(); }
  constexpr std::size_t bytes(int inputs) const { return static_cast<std::size_t>(inputs / group) * group_bytes(); }

  int group = 0;
  int run = 0;
  int zero = 0;
  bool in_halves = false;
  bool bounded = false;  // Against weights of 8 bits, the codes that meet in one half must also be small together.
};

struct PanelLayout {
  PanelKind kind = PanelKind::floats;
  ElementType type = ElementType::f32;  // Of floats, or of compact blocks.
  BlockForm form;                       // Of codes.
  int width = 0;                        // Outputs.
  int depth = 0;                        // Inputs, padded with zeros to whole groups.
  ByteRounding rounding;                // Of the rows that codes multiply.
  int lane_inputs = kQuad;              // So many consecutive codes of an output lie together in a wide panel.

  bool has_bytes() const { return kind == PanelKind::wide || kind == PanelKind::compact; }

  // Of a panel's first `inputs` inputs.
  std::size_t bytes(int inputs) const {
    const std::size_t outputs = width;
    if (kind == PanelKind::floats) return outputs * inputs * (type == ElementType::f32 ? 4 : 2);
    if (kind == PanelKind::pairs) return outputs * inputs * 2;
    if (kind == PanelKind::shorts) return outputs * (sizeof(ShortTail) + inputs * sizeof(std::int16_t));
    if (kind == PanelKind::wide) return outputs * (inputs / form.group) * wide_group_bytes(form);
    return outputs * (inputs / form.length) *
           (has_codebook(type) ? CompactPoints(type).bytes() : CompactBlock(form).bytes);
  }

  // Where an output's code for an input lies among the codes of a wide group.
  int code_offset(int output, int input) const {
    return (input / lane_inputs * width + output) * lane_inputs + input % lane_inputs;
  }

  PanelLayout widened() const { return {PanelKind::wide, type, form, width, depth, rounding, lane_inputs}; }
};

// A row rounded to 16 bits is its codes, padded with zeros to whole vectors, and then a ShortTail.
inline constexpr int kShortPadding = 16;
constexpr std::size_t short_codes_bytes(int count) { return round_up(count, kShortPadding) * sizeof(std::int16_t); }

}  // namespace myna::cpu
