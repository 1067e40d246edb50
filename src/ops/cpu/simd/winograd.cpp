#include "ops/cpu/winograd.h"

#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/winograd.cpp"
#include <hwy/foreach_target.h>

#include "ops/cpu/simd/epilogue-inl.h"
#include "ops/cpu/simd/vectors-inl.h"
#include "ops/cpu/simd/winograd-inl.h"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

// A lane multiplies a pair of inputs at a time, and a line holds one pair of every output of the panel.
constexpr int kPairBytes = 2 * sizeof(std::int16_t);
constexpr int kVectors = 4;
constexpr int kWidth = kVectors * kLanes;
constexpr int kPairLineBytes = kWidth * kPairBytes;

// The 32 registers hold 20 sums, two lines of weights, two pairs of inputs and two temporaries.
constexpr int kMostRows = 5;

HWY_INLINE void load_line(const std::byte* line, Ints (&weights)[kVectors]) {
  MYNA_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = load_quads(line + v * kVectorBytes);
}

template <int kRows>
HWY_INLINE void add_plain(Ints (&dots)[kRows][kVectors], const std::byte* line, const std::byte* inputs,
                          std::size_t stride) {
  Ints weights[kVectors];
  load_line(line, weights);
  MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
    const Ints pair = splat_quad(inputs + r * stride);
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) dots[r][v] = FastDot::add_shorts(dots[r][v], weights[v], pair);
  }
}

// Hides a pointer's origin from the compiler, which would otherwise keep an offset for each row of each third, and run
// out of registers.
HWY_INLINE void advance(const std::byte*& pointer, int bytes) {
  pointer += bytes;
  asm("" : "+r"(pointer));
}

// Writes kRows rows of `sums`, [rows][kWidth]. The first third of the pairs is crossed with the second, and the rest
// are multiplied plainly. Three pairs then take two additions and two multiplications, which keeps all four of the
// processor's vector units busy. The integers may wrap on the way, but they end in range.
struct WinogradTile {
  template <int kRows>
  static HWY_NOINLINE void run(const PanelProduct& product, int first_row, Prefetch ahead, float* sums) {
    const int depth = product.layout->depth;
    const std::ptrdiff_t third = crossed_pairs(depth);
    const std::size_t stride = product.rows.stride;
    const std::byte* const rows = product.rows.row(first_row);
    const std::byte* const row_tails = rows + short_codes_bytes(depth);
    const std::byte* const panel = product.panel;
    const std::byte* const lines = panel + kWidth * sizeof(ShortTail);

    Ints dots[kRows][kVectors];
    Ints crossed[kVectors];
    load_line(panel + kWidth * offsetof(ShortTail, crossed), crossed);
    MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
      const Ints start = hn::Neg(splat_quad(row_tails + r * stride + offsetof(ShortTail, crossed)));
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) dots[r][v] = hn::Sub(start, crossed[v]);
    }

    const std::byte* firsts = rows;
    const std::byte* seconds = firsts + third * kPairBytes;
    const std::byte* thirds = seconds + third * kPairBytes;
    const std::byte* line = lines;
    do {
      prefetch_to_l2(ahead.next);
      Ints w1[kVectors];
      Ints w2[kVectors];
      load_line(line, w1);
      load_line(line + third * kPairLineBytes, w2);
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        const Ints x1 = splat_quad(firsts + r * stride);
        const Ints x2 = splat_quad(seconds + r * stride);
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) dots[r][v] = add_crossed(dots[r][v], x1, x2, w1[v], w2[v]);
      }
      add_plain(dots, line + 2 * third * kPairLineBytes, thirds, stride);
      advance(firsts, kPairBytes), advance(seconds, kPairBytes), advance(thirds, kPairBytes);
      line += kPairLineBytes, ahead.next += ahead.step;
    } while (firsts != rows + third * kPairBytes);
    for (std::ptrdiff_t i = 3 * third; i < depth / 2; ++i)
      add_plain(dots, lines + i * kPairLineBytes, rows + i * kPairBytes, stride);
    MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
      const Floats row_scale = hn::BitCast(kFloats, splat_quad(row_tails + r * stride));
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Floats scaled = hn::Mul(hn::ConvertTo(kFloats, dots[r][v]), row_scale);
        store(hn::Mul(scaled, load_as_floats<float>(panel + v * kVectorBytes)), sums + r * kWidth + v * kLanes);
      }
    }
  }
};

void multiply(const PanelProduct& product) {
  const PanelLayout& layout = *product.layout;
  const int rows = product.rows.count;
  const int tiles = divide_up(rows, kMostRows);
  const int taller_tiles = rows % tiles;
  const int steps = crossed_pairs(layout.depth);
  const auto bytes = static_cast<int>(layout.bytes(layout.depth));
  Prefetch ahead{product.panel + bytes, divide_up(bytes, tiles * steps)};
  HWY_ALIGN float sums[kMostRows * kWidth];
  for (int tile = 0, first = 0; tile < tiles; ++tile) {
    const int count = rows / tiles + (tile < taller_tiles ? 1 : 0);
    prefetch_outputs(product, first, count);
    run_tile<WinogradTile, kMostRows>(count, product, first, ahead, &sums[0]);
    finish(product, first, count, sums);
    first += count, ahead.next += ahead.step * steps;
  }
}

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace myna::cpu {

void multiply_by_winograd([[maybe_unused]] const PanelProduct& product) {
#ifdef __x86_64__  // No other target has spare adders.
  N_AVX3::multiply(product);
#endif
}

}  // namespace myna::cpu
#endif
