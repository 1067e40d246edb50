#pragma once

#include "ops/cuda/kernels/kernel.cuh"
#include "ops/cuda/products/codebooks.h"
#include "ops/cuda/products/matrix.h"

// Readers of the tiles of matrix.h. Loading is apart from decoding, so that a kernel can have several loads in flight.
namespace myna::cuda {

// A lane's share of a tile, in F16.
struct Runs {
  Vector<Halves, 8> upper, lower;
};

// Where this lane's run of output g lies among rows of F16, in Halves.
__device__ inline std::int64_t run_position(int padded_inputs, int strip, int tile) {
  return (std::int64_t{strip * kTileOutputs + quad_index()} * padded_inputs + tile * kTileInputs +
          index_in_quad() * kRunLength) /
         2;
}

inline constexpr int kPieceBytes = 16;  // A tile is copied in pieces of this size.

struct HalfReader {
  using Loaded = Runs;
  static constexpr int kLeastBytes = 2 * kTileOutputs * kTileInputs;
  static constexpr int kMostBytes = kLeastBytes;

  __device__ static int tile_bytes(const Band& /*band*/) { return kMostBytes; }

  // Where a piece of a tile lies in its strip, in bytes. Pieces are numbered output by output.
  __device__ static int place(const Band& band, int tile, int piece) {
    return piece / 8 * 2 * band.padded_inputs() + tile * 2 * kTileInputs + piece % 8 * kPieceBytes;
  }

  // From a piece to the one that is 32 later.
  __device__ static unsigned lane_stride(unsigned strip_bytes) { return strip_bytes / 4; }

  // Where piece `first` + `later` lies in a copy in shared memory. Each output's pieces are permuted, which spreads
  // them over the banks. The pattern repeats after 8 outputs.
  __device__ static int place_in_copy(int first, int later) {
    const int piece = first % 64 + later;
    return (first / 64 * 64 + (piece ^ piece / 8 % 8)) * kPieceBytes;
  }

  // Runs would have to be moved into the registers that tensor cores want, so a copy is read in the usual order.
  using Copy = std::array<FragmentA, 4>;

  __device__ static Copy load_copy(const Band& /*band*/, const std::byte* copy) {
    Copy fragments;
#pragma unroll
    for (int step = 0; step < 4; ++step) {
      const int piece = lane_index() % 16 * 8 + 2 * step + lane_index() / 16;
      fragments[step] = load_matrices<false>(reinterpret_cast<const Halves*>(copy + place_in_copy(0, piece)));
    }
    return fragments;
  }

  __device__ static FragmentA fragment(const Band& /*band*/, const Copy& copy, int step) { return copy[step]; }

  // The inputs that match this fragment and the next, from a tile's part of 8 rows in shared memory.
  __device__ static std::array<Halves, 4> load_inputs(const Halves* rows, int row_pairs, int step) {
    return load_matrices<false>(rows + lane_index() % 8 * row_pairs + 8 * step + lane_index() / 8 * 4);
  }

  __device__ static Runs load(const Band& band, const std::byte* data, int strip, int tile) {
    const Halves* upper = reinterpret_cast<const Halves*>(data) + run_position(band.padded_inputs(), strip, tile);
    return {load_vector<8>(upper), load_vector<8>(upper + 8 * band.padded_inputs() / 2)};
  }

  __device__ static Runs decode(const Band& /*band*/, const Runs& loaded) { return loaded; }
};

// It serves every type whose codes have kBits bits. Those of 2, 4 and 5 bits differ in their scales and offsets.
template <int kBits, bool kLevels = false>
struct CodeReader {
  static constexpr bool kMayHaveOffsets = !kLevels && (kBits == 2 || kBits == 4 || kBits == 5);
  static constexpr int kMostGroups = kLevels || kBits == 2 || kBits == 3 || kBits == 6 ? 4 : 2;
  static constexpr int kCodeBytes = 4 * kLanes * kBits;
  static constexpr int kMostBytes = kCodeBytes + 2 * kTileOutputs * kMostGroups * (kMayHaveOffsets ? 2 : 1);
  static constexpr int kLeastBytes = kMayHaveOffsets || kLevels ? kCodeBytes : kMostBytes;

  struct Loaded {
    Vector<std::uint32_t, kBits> words;
    Halves scales, offsets;
  };

  __device__ static int tile_bytes(const Band& band) {
    return kCodeBytes + 2 * kTileOutputs * groups(band) * (has_offsets(band) ? 2 : 1);
  }

  __device__ static int place(const Band& band, int tile, int piece) {
    return tile * tile_bytes(band) + piece * kPieceBytes;
  }

  __device__ static unsigned lane_stride(unsigned /*strip_bytes*/) { return kLanes * kPieceBytes; }
  __device__ static int place_in_copy(int first, int later) { return (first + later) * kPieceBytes; }

  using Copy = Loaded;

  __device__ static Loaded load_copy(const Band& band, const std::byte* tile) {
    const auto* words = reinterpret_cast<const std::uint32_t*>(tile);
    const Halves* scale = words + kLanes * kBits + lane_index() * groups(band) / 4;
    return {load_vector<kBits>(words + lane_index() * kBits), *scale, has_offsets(band) ? scale[8 * groups(band)] : 0};
  }

  __device__ static Loaded load(const Band& band, const std::byte* data, int strip, int tile) {
    return load_copy(band, data + (std::int64_t{strip} * band.tiles_deep() + tile) * tile_bytes(band));
  }

  // Of inputs 4 step to 4 step + 3 of each run.
  __device__ static FragmentA fragment(const Band& band, const Loaded& loaded, int step) {
    return {weights(band, loaded, 2 * step), weights(band, loaded, 2 * step + 8), weights(band, loaded, 2 * step + 1),
            weights(band, loaded, 2 * step + 9)};
  }

  __device__ static std::array<Halves, 4> load_inputs(const Halves* rows, int row_pairs, int step) {
    return load_vector<4>(rows + quad_index() * row_pairs + 8 * index_in_quad() + 2 * step);
  }

  __device__ static Runs decode(const Band& band, const Loaded& loaded) {
    Runs runs;
#pragma unroll
    for (int pair = 0; pair < kLanePairs; ++pair)
      (pair < 8 ? runs.upper : runs.lower)[pair % 8] = weights(band, loaded, pair);
    return runs;
  }

 private:
  static constexpr std::uint32_t kBoth = 0x10001;

  __device__ static int groups(const Band& band) { return kLevels || kBits == 2 ? band.groups_per_tile : kMostGroups; }
  __device__ static bool has_offsets(const Band& band) { return kMayHaveOffsets && band.has_offsets; }

  // The power of two whose bit number `place` is worth 1 in F16. A code that is put there is added to it, so most
  // codes become numbers without a shift.
  __device__ static constexpr Halves base(int place) { return ((25 - place) << 10) * kBoth; }
  __device__ static constexpr int place_of(int pair) { return kLevels ? 0 : low_field(kBits, pair).shift % 8; }

  // The levels of the four codes in the low half of `codes`, a byte each.
  __device__ static std::uint32_t levels_of(const Band& band, std::uint32_t codes) {
    return pick_bytes(pick_bytes(band.levels[0], band.levels[1], codes & 0x7777),
                      pick_bytes(band.levels[2], band.levels[3], codes & 0x7777), and_or(codes >> 1, 0x4444, 0x3210));
  }

  __device__ static Halves based_codes(const Band& band, const Loaded& loaded, int pair) {
    const BitField low = low_field(kBits, pair);
    const std::uint32_t word = loaded.words[low.word];
    if constexpr (kLevels) {
      const std::uint32_t choices = 0x0400 + pair % 4 * 0x0101;
      return and_or(pick_bytes(levels_of(band, word), levels_of(band, word >> 16), choices), 0xFF * kBoth, base(0));
    } else if constexpr (kBits == 8) {
      return pick_bytes(word, base(0), pair % 2 == 0 ? 0x5250 : 0x5351);
    } else {
      const auto mask = [](int width, int place) { return (((1U << width) - 1) << place) * kBoth; };
      const int place = place_of(pair);
      const Halves based = and_or(word >> (low.shift - place), mask(low.width, place), base(place));
      if constexpr (low_plane_bits(kBits) == kBits) return based;
      const BitField high = high_field(kBits, pair);
      const int rise = place + low.width - high.shift;
      const std::uint32_t moved = rise < 0 ? loaded.words[high.word] >> -rise : loaded.words[high.word] << rise;
      return and_or(moved, mask(high.width, place + low.width), based);
    }
  }

  __device__ static Halves weights(const Band& band, const Loaded& loaded, int pair) {
    const Halves zero = base(place_of(pair)) | band.zero * kBoth << place_of(pair);
    const Halves codes = subtract(based_codes(band, loaded, pair), zero);
    const Halves scale = repeat_half(loaded.scales, pair >= 8);
    return kMayHaveOffsets ? multiply_add(codes, scale, repeat_half(loaded.offsets, pair >= 8))
                           : multiply(codes, scale);
  }
};

static __device__ const auto kAllPoints = all_points_in_pair_order();

// It serves every type that is stored as points, by turning a lane's share into codes of four bits.
struct PointReader : CodeReader<4, true> {
  static constexpr int kMostExtraBytes = 3;
  static constexpr int kLeastBytes = PointPlanes().tile_bytes();
  static constexpr int kMostBytes = PointPlanes{.index_words = 2, .extra_bytes = 2}.tile_bytes();

  __device__ static int tile_bytes(const Band& band) { return band.planes.tile_bytes(); }

  __device__ static int place(const Band& band, int tile, int piece) {
    return tile * tile_bytes(band) + piece * kPieceBytes;
  }

  __device__ static Loaded load_copy(const Band& band, const std::byte* tile) {
    const PointPlanes& planes = band.planes;
    const auto* words = reinterpret_cast<const std::uint32_t*>(tile + PointPlanes::kScaleBytes);
    const auto* extra_bytes = reinterpret_cast<const std::uint8_t*>(words + planes.words() * kLanes);
    std::uint32_t extras = 0;
#pragma unroll
    for (int i = 0; i < kMostExtraBytes; ++i)
      extras |= (i < planes.extra_bytes ? std::uint32_t{extra_bytes[i * kLanes + lane_index()]} : 0) << 8 * i;
    const auto word = [&](int index, bool present) { return present ? words[index * kLanes + lane_index()] : 0; };
    const std::array low_bytes{word(0, planes.index_words > 0), word(1, planes.index_words > 1)};
    const std::uint32_t signs = word(planes.index_words, !planes.signs_octets);
    const auto point = [&](int place) {
      const std::uint32_t high =
          extras >> (PointPlanes::kFirstHighBit + place * planes.high_step()) & ((1U << planes.high_bits) - 1);
      return kAllPoints[planes.first_point + (high << 8 | (low_bytes[place / 4] >> place % 4 * 8 & 0xFF))];
    };

    const auto factor = [&](int side) { return planes.unit * static_cast<float>(2 * (extras >> 4 * side & 15) + 1); };
    Loaded loaded{.scales =
                      multiply(reinterpret_cast<const Halves*>(tile)[quad_index()], narrow(factor(0), factor(1)))};
#pragma unroll
    for (int octet = 0; octet < 4; ++octet) {
      const std::uint32_t magnitudes =
          planes.index_words > 1 ? point(2 * octet) | point(2 * octet + 1) << 8 : point(octet);
      const std::uint32_t own_signs =
          planes.signs_octets ? 0 - (extras >> (PointPlanes::kFirstHighBit + 4 * octet + 3) & 1) : signs << octet;
      loaded.words[octet] = and_or(own_signs, kSignBits, magnitudes);
    }
    return loaded;
  }

  __device__ static Loaded load(const Band& band, const std::byte* data, int strip, int tile) {
    return load_copy(band, data + (std::int64_t{strip} * band.tiles_deep() + tile) * tile_bytes(band));
  }
};

// Calls use(reader) with the reader of a band that is not of floats.
template <class Use>
void with_reader(const Band& band, const Use& use) {
  if (band.storage == Storage::halves) return use(HalfReader());
  if (band.storage == Storage::points) return use(PointReader());
  if (band.has_levels) return use(CodeReader<4, true>());
  switch (band.bits) {
    case 2: return use(CodeReader<2>());
    case 3: return use(CodeReader<3>());
    case 4: return use(CodeReader<4>());
    case 5: return use(CodeReader<5>());
    case 6: return use(CodeReader<6>());
    default: return use(CodeReader<8>());
  }
}

}  // namespace myna::cuda
