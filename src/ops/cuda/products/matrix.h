#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/cuda/kernels/fragments.h"
#include "ops/operands.h"

// Weights are read in tiles of 16 outputs by 64 inputs, a tile a warp. Lane 4 g + t takes the run of 16 inputs from
// 16 t, of outputs g and g + 8: pairs 0 to 7, and pairs 8 to 15. A product does not care about the order of its inputs,
// so the runs serve as tensor-core fragments as they are.
//
// Quantized weights are stored tile by tile, as
//
//   codes    [lane][word]   in one or two planes of bits
//   scales   [g][group]     the Halves of outputs g and g + 8
//   offsets  [g][group]     the same, if the type has any
//
// and a weight is scale * (code - zero) + offset. PointPlanes describes the tiles of types that have a codebook. Floats
// and halves are stored row by row. All are padded with zeros to whole tiles.
namespace myna::cuda {

inline constexpr int kTileOutputs = 16;
inline constexpr int kTileInputs = 64;
inline constexpr int kRunLength = 16;
inline constexpr int kLanePairs = 16;

enum class Storage : std::uint8_t { floats, halves, codes, points };

// Where a plane holds the bits of a pair's first code. Those of its second lie 16 higher in the same word.
struct BitField {
  int word, shift, width;
};

// Planes have widths that divide 16.
constexpr int low_plane_bits(int bits) { return bits == 8 ? 8 : bits >= 4 ? 4 : 2; }

constexpr BitField bit_field(int first_word, int width, int pair) {
  return {first_word + pair * width / 16, pair * width % 16, width};
}

constexpr BitField low_field(int bits, int pair) { return bit_field(0, low_plane_bits(bits), pair); }

constexpr BitField high_field(int bits, int pair) {
  return bit_field(low_plane_bits(bits), bits - low_plane_bits(bits), pair);
}

// A tile of IQ1 to IQ3 keeps its points' indices. Q1_0 is stored so too, as signs of a single point. A lane has four
// octets, two of each of its outputs, and the tile is
//
//   scales   [g]            the Halves of the blocks of outputs g and g + 8
//   indices  [word][lane]   the low byte of each point's index
//   signs    [lane]         at the top of each code, and for octet i moved down by i; unless an octet has one sign
//   extras   [byte][lane]   the two groups' scales in four bits each, and then the rest of each point's index, with
//                           the octet's sign above that if it has only one
struct PointPlanes {
  static constexpr int kScaleBytes = 2 * kTileOutputs;
  static constexpr int kFirstHighBit = 8;  // Among the extras.

  bool operator==(const PointPlanes&) const = default;

  constexpr int words() const { return index_words + (signs_octets ? 0 : 1); }
  constexpr int high_step() const { return high_bits + (signs_octets ? 1 : 0); }
  constexpr int tile_bytes() const { return kScaleBytes + kLanes * (4 * words() + extra_bytes); }

  std::uint8_t index_words = 0, high_bits = 0, extra_bytes = 0;
  bool signs_octets = false;
  int first_point = 0;  // Of its codebook, in the table of all.
  float unit = 1;
};

// Consecutive outputs of a matrix that are stored alike.
struct Band {
  bool operator==(const Band&) const = default;

  // In all but the place of its data.
  bool is_like(Band other) const {
    other.data = data;
    return other == *this;
  }

  constexpr int tiles_high() const { return divide_up(outputs, kTileOutputs); }
  constexpr int tiles_deep() const { return divide_up(inputs, kTileInputs); }
  constexpr int padded_inputs() const { return tiles_deep() * kTileInputs; }

  constexpr int code_bytes() const { return kLanes * bits * 4; }
  constexpr int scale_bytes() const { return kTileOutputs * groups_per_tile * 2; }

  constexpr std::size_t tile_bytes() const {
    if (storage == Storage::points) return planes.tile_bytes();
    if (storage == Storage::codes) return code_bytes() + scale_bytes() * (has_offsets ? 2 : 1);
    return kTileOutputs * kTileInputs * (storage == Storage::floats ? 4 : 2);
  }

  constexpr std::size_t strip_bytes() const { return tile_bytes() * tiles_deep(); }  // Of 16 whole outputs.

  const std::byte* data = nullptr;
  int first_output = 0, outputs = 0, inputs = 0;
  Storage storage = Storage::floats;

  // Of codes.
  std::uint8_t bits = 0, zero = 0, groups_per_tile = 0;
  bool has_offsets = false, has_levels = false;
  std::array<std::uint32_t, 4> levels{};  // A byte for each code, which stands in for it.

  PointPlanes planes;
};

struct CudaMatrix : PackedMatrix {
  static const std::vector<Band>& bands_of(const PackedMatrix& matrix) {
    return static_cast<const CudaMatrix&>(matrix).bands;
  }

  std::vector<Band> bands;
  std::vector<Memory> memory;
};

}  // namespace myna::cuda
