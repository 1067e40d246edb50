#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/products.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <utility>

#include "ops/cpu/simd/epilogue-inl.h"
#include "ops/cpu/simd/tiles-inl.h"
#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

// So many inputs of a panel stay in the first-level cache while every tile of rows multiplies them.
constexpr int kShortSlice = 192;
constexpr int kHalfSlice = 128;
constexpr int kFloatSlice = 96;

// Part of one tap's inputs, or several whole taps.
struct Slice {
  int first_tap, taps;
  int begin, end;  // Within a tap.
};

void scale_sums(const std::byte* scales, int rows, float* sums) {
  for (int i = 0; i < rows * kTileWidth; i += kLanes) {
    store(hn::Mul(load(sums + i), load_as_floats<float>(scales + i % kTileWidth * sizeof(float))), sums + i);
  }
}

template <class Stored>
HWY_INLINE void widen_slice(const std::byte* weights, int inputs, float* wide) {
  for (int i = 0; i < inputs * kTileWidth; i += kLanes)
    store(load_as_floats<Stored>(weights + i * sizeof(Stored)), wide + i);
}

// If `Stored` is a type of 16 bits, the slice is converted to floats once, and not by each tile.
template <class Kernel, class Stored>
void multiply_slice(const PanelProduct& product, Slice slice, int tile_rows, float* sums) {
  const PanelLayout& layout = *product.layout;
  const int tap_inputs = layout.depth / product.rows.taps;
  const int begin = slice.first_tap * tap_inputs + slice.begin;
  const int inputs = slice.taps * (slice.end - slice.begin);
  const bool last = begin + inputs == layout.depth;
  const std::byte* weights = product.panel + layout.bytes(begin);
  const std::byte* ahead = product.panel + layout.bytes(begin + inputs);
  const auto share = static_cast<int>(ahead - weights) / divide_up(product.rows.count, tile_rows);
  const int ahead_step = divide_up(share, inputs / Kernel::kLineInputs);
  HWY_ALIGN float wide[kFloatSlice * kTileWidth];
  if constexpr (!std::is_void_v<Stored>) {
    widen_slice<Stored>(weights, inputs, wide);
    weights = reinterpret_cast<const std::byte*>(wide);
  }

  PreparedRows rows = product.rows;
  rows.data += slice.first_tap * rows.tap_stride;
  rows.taps = slice.taps;
  for (int first = 0; first < rows.count; first += tile_rows, ahead += share, sums += tile_rows * kTileWidth) {
    const int count = std::min(tile_rows, rows.count - first);
    for (int i = 0; begin == 0 && i < count * kTileWidth; i += kLanes) store(splat(0), sums + i);
    if (last) prefetch_outputs(product, first, count);
    run_tile<Kernel>(
        count, Tile{rows.slice(first, count), weights, slice.begin, slice.end, tap_inputs, sums, ahead, ahead_step});
    if (last && layout.kind == PanelKind::shorts) scale_sums(product.panel, count, sums);
    if (last) finish(product, first, count, sums);
  }
}

template <class Kernel, class Stored = void>
void multiply_slices(const PanelProduct& product, int most_inputs, int tile_rows) {
  HWY_ALIGN float sums[PanelProduct::kMaxRows * kTileWidth];
  const int tap_inputs = product.layout->depth / product.rows.taps;
  const int most_taps = std::max(1, most_inputs / tap_inputs);
  for (int tap = 0; tap < product.rows.taps; tap += most_taps) {
    const int taps = std::min(most_taps, product.rows.taps - tap);
    for (int begin = 0; begin < tap_inputs; begin += most_inputs) {
      multiply_slice<Kernel, Stored>(product, {tap, taps, begin, std::min(tap_inputs, begin + most_inputs)}, tile_rows,
                                     sums);
    }
  }
}

template <class Stored>
void multiply_halves(const PanelProduct& product) {
  if (product.rows.count > 2 * kTileRows)
    return multiply_slices<FloatTile<float>, Stored>(product, kFloatSlice, kTileRows);
  multiply_slices<FloatTile<Stored>>(product, kHalfSlice, kTileRows);
}

template <class Dot>
void multiply(const PanelProduct& product) {
  constexpr int kHalf = kTileVectors / 2;
  const PanelLayout& layout = *product.layout;
  const bool half_empty = product.out.columns <= kHalf * kLanes;  // Vocoders end in 96, 32 and 1 channels.
  if (layout.kind == PanelKind::pairs) {
#if HWY_TARGET == HWY_AVX3
    multiply_slices<FloatTile<Bf16Pair>>(product, kShortSlice, kTileRows);
#endif
  } else if (layout.kind == PanelKind::shorts && half_empty) {
    multiply_slices<ShortTile<Dot, kHalf>>(product, kShortSlice, Dot::kRows);
  } else if (layout.kind == PanelKind::shorts) {
    multiply_slices<ShortTile<Dot>>(product, kShortSlice, Dot::kRows);
  } else if (layout.type == ElementType::f32 && half_empty) {
    multiply_slices<FloatTile<float, kHalf>>(product, kFloatSlice, kTileRows);
  } else if (layout.type == ElementType::f32) {
    multiply_slices<FloatTile<float>>(product, kFloatSlice, kTileRows);
  } else if (layout.type == ElementType::f16) {
    multiply_halves<hwy::float16_t>(product);
  } else {
    multiply_halves<hwy::bfloat16_t>(product);
  }
}

ProductKernels kernels(const Target& target) {
  return {kTileWidth, target.has_bf16, target.has_dot ? multiply<FastDot> : multiply<PlainDot>, finish};
}

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

ProductKernels product_kernels(const Target& target) { return MYNA_FOR_TARGET(target, kernels); }

}  // namespace myna::cpu
#endif
