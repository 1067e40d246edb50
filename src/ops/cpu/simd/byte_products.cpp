#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/byte_products.cpp"
#include <hwy/foreach_target.h>

#include "ops/cpu/simd/byte_tiles-inl.h"
#include "ops/cpu/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

// So many inputs of a panel stay in the first-level cache while every tile of rows multiplies them.
constexpr int kSliceInputs = 512;

template <int kLaneInputs>
void widen_panel(const PanelLayout& layout, const std::byte* compact, int inputs, std::byte* wide) {
  run_for_block_type<Widen<kLaneInputs>>(layout.type, compact, inputs, wide);
}

template <class Dot, class Tile>
void multiply_slices(const PanelProduct& product) {
  HWY_ALIGN float sums[PanelProduct::kMaxRows * kCodeWidth];
  HWY_ALIGN std::byte wide[2 * kSliceInputs * kCodeWidth];
  const PanelLayout& layout = *product.layout;
  const ByteRounding& rounding = layout.rounding;
  const PreparedRows& rows = product.rows;
  const int tiles = divide_up(rows.count, Dot::kRows);

  ByteSlice slice{.steps = rounding.group / ByteRounding::kStep, .is_first = true};
  const std::byte* weights = product.panel;
  const std::byte* inputs = rows.data;
  for (int left = layout.depth; left > 0; left -= kSliceInputs, slice.is_first = false) {
    const int count = std::min(left, kSliceInputs);
    const auto bytes = static_cast<int>(layout.bytes(count));
    const bool is_compact = layout.kind == PanelKind::compact;
    if (is_compact) widen_panel<Dot::kLaneInputs>(layout, weights, count, wide);
    slice.groups = count / rounding.group;
    // The tiles share the prefetching of the next slice.
    const int steps = count / ByteRounding::kStep;
    slice.start = {is_compact ? wide : weights, inputs, rows.stride, weights + bytes, divide_up(bytes, tiles * steps)};

    for (int first = 0; first < rows.count; first += Dot::kRows) {
      const int tile_rows = std::min(Dot::kRows, rows.count - first);
      if (left == count) prefetch_outputs(product, first, tile_rows);
      run_tile<Tile, Dot::kRows>(tile_rows, slice, sums + first * kCodeWidth);
      if (left == count) finish(product, first, tile_rows, sums + first * kCodeWidth);
      slice.start.inputs += Dot::kRows * rows.stride;
      slice.start.ahead += steps * slice.start.ahead_step;
    }
    weights += bytes;
    inputs += slice.groups * rounding.group_bytes();
  }
}

template <class Dot, bool kHasMin>
void multiply_tiles(const PanelProduct& product) {
  const ByteRounding& rounding = product.layout->rounding;
  if (rounding.group == 16) return multiply_slices<Dot, ByteTile<Dot, kHasMin, 16>>(product);
  if (rounding.run == 32) return multiply_slices<Dot, ByteTile<Dot, kHasMin, 32>>(product);
  // No type has both a min and a long run.
  if constexpr (Dot::kSumsInHalves || !kHasMin) multiply_slices<Dot, ByteTile<Dot, kHasMin, 0>>(product);
}

template <class Dot>
void multiply_streams(std::span<const PanelProduct> products) {
  HWY_ALIGN float sums[ByteKernels::kMaxStreams * kCodeWidth];
  run_for_block_type<CompactRow<Dot>>(products[0].layout->type, products, &sums[0]);
  for (std::size_t i = 0; i < products.size(); ++i) finish(products[i], 0, 1, sums + i * kCodeWidth);
}

template <class Dot, class TileDot>
void multiply(const PanelProduct& product) {
  const PanelLayout& layout = *product.layout;
  if (layout.kind == PanelKind::compact && product.rows.count == 1) {
    multiply_streams<Dot>({&product, 1});
  } else if (layout.form.has_min) {
    multiply_tiles<TileDot, true>(product);
  } else {
    multiply_tiles<TileDot, false>(product);
  }
}

template <class Dot, class TileDot = ByQuads<Dot>>
ByteKernels kernels_with() {
  return {kCodeWidth,
          TileDot::kLaneInputs,
          Dot::kSumsInHalves,
          multiply<Dot, TileDot>,
          multiply_streams<Dot>,
          widen_panel<TileDot::kLaneInputs>};
}

ByteKernels kernels(const Target& target) {
#if HWY_ARCH_ARM
  if (target.has_byte_matrices) return kernels_with<FastDot, ByMatrices>();
#endif
  return target.has_dot ? kernels_with<FastDot>() : kernels_with<PlainDot>();
}

}  // namespace

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

ByteKernels byte_kernels(const Target& target) { return MYNA_FOR_TARGET(target, kernels); }

}  // namespace myna::cpu
#endif
