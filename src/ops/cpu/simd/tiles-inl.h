// The innermost loops of float and 16-bit products: a few rows times part of a panel, with the sums in registers.
#if defined(MYNA_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_TILES_INL_H
#undef MYNA_TILES_INL_H
#else
#define MYNA_TILES_INL_H
#endif

#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

inline constexpr int kLineBytes = kQuad * kTileWidth;  // A quad, or a float, of each output.

// A few rows times a slice of a panel, added to `sums`, [rows][kTileWidth].
struct Tile {
  PreparedRows rows;
  const std::byte* weights;
  int begin, end;  // Inputs, of each of the rows' taps.
  int tap_inputs;
  float* sums;
  const std::byte* ahead;  // Its share of the next slice, of which it prefetches `ahead_step` bytes for each line.
  int ahead_step;
};

// Two BF16 values of consecutive inputs, which travel in a float's bits.
struct Bf16Pair {
  std::uint32_t bits;
};

template <class T>
HWY_INLINE Floats add_product(Floats sums, Floats weights, Floats input) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (std::is_same_v<T, Bf16Pair>) {
    auto raw = sums.raw;
    asm("vdpbf16ps %2, %1, %0" : "+v"(raw) : "v"(weights.raw), "v"(input.raw));
    return Floats{raw};
  }
#endif
  return hn::MulAdd(weights, input, sums);
}

// This and the next compute only the first kVectors vectors of the panel's outputs.
template <class T, int kVectors = kTileVectors>
struct FloatTile {
  static constexpr int kLineInputs = std::is_same_v<T, Bf16Pair> ? 2 : 1;
  using Loaded = std::conditional_t<kLineInputs == 2, float, T>;

  template <int kRows>
  static HWY_NOINLINE void run(const Tile& tile) {
    Floats sums[kRows][kVectors];
    MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = load(tile.sums + r * kTileWidth + v * kLanes);
    }
    const std::byte* line = tile.weights;
    const std::byte* ahead = tile.ahead;
    for (int tap = 0; tap < tile.rows.taps; ++tap) {
      const std::byte* inputs = tile.rows.data + tap * tile.rows.tap_stride + tile.begin / kLineInputs * sizeof(float);
      const std::byte* end = inputs + (tile.end - tile.begin) / kLineInputs * sizeof(float);
      do {
        prefetch_to_l2(ahead);
        Floats weights[kVectors];
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] =
            load_as_floats<Loaded>(line + v * kLanes * sizeof(T));
        MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
          const Floats input = splat_float(inputs + r * tile.rows.stride);
          MYNA_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = add_product<T>(sums[r][v], weights[v], input);
        }
        line += kTileWidth * sizeof(T), ahead += tile.ahead_step, inputs += sizeof(float);
      } while (inputs != end);
    }
    MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) store(sums[r][v], tile.sums + r * kTileWidth + v * kLanes);
    }
  }
};

// The sums still lack the weights' scales.
template <class Dot, int kVectors = kTileVectors>
struct ShortTile {
  static constexpr int kLineInputs = 2;

  template <int kRows>
  static HWY_NOINLINE void run(const Tile& given) {
    const Tile tile = given;  // Stores to the sums cannot change a local copy.
    const std::byte* line = tile.weights;
    const std::byte* ahead = tile.ahead;
    for (int tap = 0; tap < tile.rows.taps; ++tap) {
      const std::byte* rows = tile.rows.data + tap * tile.rows.tap_stride;
      Ints dots[kRows][kVectors];
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) dots[r][v] = hn::Zero(kInts);
      }
      const std::byte* inputs = rows + tile.begin * sizeof(std::int16_t);
      do {
        prefetch_to_l2(ahead);
        Ints weights[kVectors];
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = load_quads(line + v * kVectorBytes);
        MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
          const Ints pair = splat_quad(inputs + r * tile.rows.stride);
          MYNA_UNROLL for (int v = 0; v < kVectors; ++v) dots[r][v] = Dot::add_shorts(dots[r][v], weights[v], pair);
        }
        line += kLineBytes, ahead += tile.ahead_step, inputs += kQuad;
      } while (inputs != rows + tile.end * sizeof(std::int16_t));
      const std::byte* scales = rows + short_codes_bytes(tile.tap_inputs);
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        const Floats scale = hn::BitCast(kFloats, splat_quad(scales + r * tile.rows.stride));
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
          float* sum = tile.sums + r * kTileWidth + v * kLanes;
          store(hn::MulAdd(hn::ConvertTo(kFloats, dots[r][v]), scale, load(sum)), sum);
        }
      }
    }
  }
};

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
