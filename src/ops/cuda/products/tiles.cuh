#pragma once

#include "ops/cuda/kernels/kernel.cuh"
#include "ops/cuda/products/matrix.h"

// Readers of the tiles of matrix.h. Loading is apart from decoding, so that a kernel can have several loads in flight.
namespace myna::cuda {

// A lane's share of a tile, in F16.
struct Runs {
  // Of inputs 4 step to 4 step + 3 of each run.
  __device__ FragmentA fragment(int step) const {
    return {upper[2 * step], lower[2 * step], upper[2 * step + 1], lower[2 * step + 1]};
  }

  Vector<Halves, 8> upper, lower;
};

// sums += weights x, for a tile and 8 columns. Each lane gives the run of column g that matches its own.
__device__ inline void multiply_tile(const Runs& weights, const Vector<Halves, 8>& x, FragmentC& sums) {
#pragma unroll
  for (int step = 0; step < 4; ++step)
    multiply_accumulate(weights.fragment(step), {x[2 * step], x[2 * step + 1]}, sums);
}

// Where this lane's run of output g lies among rows of F16, in Halves.
__device__ inline std::int64_t run_position(int padded_inputs, int strip, int tile) {
  return (std::int64_t{strip * kTileOutputs + quad_index()} * padded_inputs + tile * kTileInputs +
          index_in_quad() * kRunLength) /
         2;
}

struct HalfReader {
  using Loaded = Runs;

  __device__ static Runs load(const Band& band, const std::byte* data, int strip, int tile) {
    const Halves* upper = reinterpret_cast<const Halves*>(data) + run_position(band.padded_inputs(), strip, tile);
    return {load_vector<8>(upper), load_vector<8>(upper + 8 * band.padded_inputs() / 2)};
  }

  __device__ static Runs decode(const Band& /*band*/, const Runs& loaded) { return loaded; }
};

template <int kBits, bool kLevels = false>
struct CodeReader {
  struct Loaded {
    Vector<std::uint32_t, kBits> words;
    Halves scales, offsets;
  };

  __device__ static Loaded load(const Band& band, const std::byte* data, int strip, int tile) {
    const auto* words =
        reinterpret_cast<const std::uint32_t*>(data + strip * band.strip_bytes() + tile * band.tile_bytes());
    const Halves* scale = words + kLanes * kBits + lane_index() * band.groups_per_tile / 4;
    return {load_vector<kBits>(words + lane_index() * kBits), *scale,
            band.has_offsets ? scale[band.scale_bytes() / 4] : 0};
  }

  __device__ static Runs decode(const Band& band, const Loaded& loaded) {
    constexpr Halves kBoth1024 = 0x64006400;  // Its last bit is worth 1, so a code put there is added.
    const Halves zero = kBoth1024 | band.zero * 0x10001U;
    Runs runs;
#pragma unroll
    for (int pair = 0; pair < kLanePairs; ++pair) {
      const std::uint32_t own_half = pair < 8 ? 0x1010 : 0x3232;
      (pair < 8 ? runs.upper : runs.lower)[pair % 8] =
          multiply_add(subtract(kBoth1024 | codes(band, loaded, pair), zero), pick_bytes(loaded.scales, 0, own_half),
                       pick_bytes(loaded.offsets, 0, own_half));
    }
    return runs;
  }

 private:
  __device__ static std::uint32_t codes(const Band& band, const Loaded& loaded, int pair) {
    const auto bits_of = [&](BitField field) {
      return loaded.words[field.word] >> field.shift & ((1U << field.width) - 1) * 0x10001U;
    };
    std::uint32_t both = bits_of(low_field(kBits, pair));
    if constexpr (low_plane_bits(kBits) < kBits) both |= bits_of(high_field(kBits, pair)) << low_plane_bits(kBits);
    if constexpr (kLevels) {
      const std::uint32_t choices = (both | both >> 8) & 0x0707;
      const std::uint32_t from_upper_eight = (both >> 3 & 0x10001) * 0xFF;
      both = (pick_bytes(band.levels[0], band.levels[1], choices) & (from_upper_eight ^ 0xFF00FF)) |
             (pick_bytes(band.levels[2], band.levels[3], choices) & from_upper_eight);
    }
    return both;
  }
};

// Calls use(reader) with the reader of a band that is not of floats.
template <class Use>
void with_reader(const Band& band, const Use& use) {
  if (band.storage == Storage::halves) return use(HalfReader());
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
