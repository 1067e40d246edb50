#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/products.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <utility>

#include "ops/cpu/simd/tiles-inl.h"
#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

// So many inputs of a panel stay in the first-level cache while every tile of rows multiplies them.
constexpr int kByteSlice = 256;
constexpr int kShortSlice = 192;
constexpr int kHalfSlice = 128;
constexpr int kFloatSlice = 96;

template <Activation kActivation>
HWY_INLINE Floats activate(Floats x) {
  if constexpr (kActivation == Activation::relu) return keep_nan(x, hn::ZeroIfNegative(x));
  if constexpr (kActivation == Activation::gelu_erf) return keep_nan(x, gelu(x));
  if constexpr (kActivation == Activation::gelu_tanh) return gelu_by_tanh(x);
  if constexpr (kActivation == Activation::tanh) return keep_nan(x, tanh(x));
  if constexpr (kActivation == Activation::silu) return hn::Mul(x, sigmoid(x));
  if constexpr (kActivation == Activation::sigmoid) return keep_nan(x, sigmoid(x));
  return x;
}

template <Activation kActivation>
HWY_NOINLINE void finish_rows(const PanelProduct& product, int first, int rows, const float* sums) {
  const Epilogue epilogue = product.epilogue;
  const Tensor out = product.out;
  const float* bias = product.bias;
  for (int row = first; row < first + rows; ++row, sums += kTileWidth) {
    for (int i = 0; i < out.columns; i += kLanes) {
      const int count = out.columns - i;
      Floats x = load(sums + i, count);
      if (bias != nullptr) x = hn::Add(x, load(bias + i, count));
      if (!epilogue.addend.empty()) x = hn::Add(x, load(epilogue.addend.row(row) + i, count));
      x = activate<kActivation>(x);
      if (!epilogue.gate.empty()) x = hn::Mul(x, load(epilogue.gate.row(row) + i, count));
      if (!epilogue.residual.empty()) x = hn::Add(x, load(epilogue.residual.row(row) + i, count));
      store(x, out.row(row) + i, count);
    }
  }
}

void finish(const PanelProduct& product, int first, int rows, const float* sums) {
  switch (product.epilogue.activation) {
      // clang-format off
    case Activation::none:     return finish_rows<Activation::none>(product, first, rows, sums);
    case Activation::relu:     return finish_rows<Activation::relu>(product, first, rows, sums);
    case Activation::gelu_erf: return finish_rows<Activation::gelu_erf>(product, first, rows, sums);
    case Activation::gelu_tanh: return finish_rows<Activation::gelu_tanh>(product, first, rows, sums);
    case Activation::tanh:     return finish_rows<Activation::tanh>(product, first, rows, sums);
    case Activation::silu:     return finish_rows<Activation::silu>(product, first, rows, sums);
    case Activation::sigmoid:  return finish_rows<Activation::sigmoid>(product, first, rows, sums);
      // clang-format on
  }
}

void widen_panel(const PanelLayout& layout, const std::byte* compact, int inputs, std::byte* wide) {
  run_for_block_type<Widen>(layout.type, compact, inputs, wide);
}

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

template <class Kernel>
void multiply_slice(const PanelProduct& product, Slice slice, int tile_rows, float* sums) {
  HWY_ALIGN std::byte wide[2 * kByteSlice * kTileWidth];
  const PanelLayout& layout = *product.layout;
  const int tap_inputs = layout.depth / product.rows.taps;
  const int begin = slice.first_tap * tap_inputs + slice.begin;
  const int inputs = slice.taps * (slice.end - slice.begin);
  const bool last = begin + inputs == layout.depth;
  const std::byte* weights = product.panel + layout.bytes(begin);
  const std::byte* ahead = product.panel + layout.bytes(begin + inputs);
  const auto share = static_cast<int>(ahead - weights) / divide_up(product.rows.count, tile_rows);
  const int ahead_step = divide_up(share, inputs / layout.line_inputs());
  if (layout.kind == PanelKind::compact) widen_panel(layout, std::exchange(weights, wide), inputs, wide);

  PreparedRows rows = product.rows;
  rows.data += slice.first_tap * rows.tap_stride;
  rows.taps = slice.taps;
  for (int first = 0; first < rows.count; first += tile_rows, ahead += share, sums += tile_rows * kTileWidth) {
    const int count = std::min(tile_rows, rows.count - first);
    for (int i = 0; begin == 0 && i < count * kTileWidth; i += kLanes) store(splat(0), sums + i);
    for (int row = first; last && row < first + count; ++row) {
      prefetch_range(reinterpret_cast<const std::byte*>(product.out.row(row)), kLineBytes);
    }
    run_tile<Kernel>(count, Tile{rows.slice(first, count), layout, weights, slice.begin, slice.end, tap_inputs, sums,
                                 ahead, ahead_step});
    if (last && layout.kind == PanelKind::shorts) scale_sums(product.panel, count, sums);
    if (last) finish(product, first, count, sums);
  }
}

template <class Kernel>
void multiply_slices(const PanelProduct& product, int most_inputs, int tile_rows) {
  HWY_ALIGN float sums[PanelProduct::kMaxRows * kTileWidth];
  const int tap_inputs = product.layout->depth / product.rows.taps;
  const int most_taps = std::max(1, most_inputs / tap_inputs);
  for (int tap = 0; tap < product.rows.taps; tap += most_taps) {
    const int taps = std::min(most_taps, product.rows.taps - tap);
    for (int begin = 0; begin < tap_inputs; begin += most_inputs) {
      multiply_slice<Kernel>(product, {tap, taps, begin, std::min(tap_inputs, begin + most_inputs)}, tile_rows, sums);
    }
  }
}

template <class Dot>
void multiply(const PanelProduct& product) {
  constexpr int kHalf = kTileVectors / 2;
  const PanelLayout& layout = *product.layout;
  const bool half_empty = product.out.columns <= kHalf * kLanes;  // Vocoders end in 96, 32 and 1 channels.
  if (layout.kind == PanelKind::compact && product.rows.count == 1) {
    HWY_ALIGN float sums[kTileWidth];
    run_for_block_type<CompactRow<Dot>>(layout.type, product, &sums[0]);
    finish(product, 0, 1, sums);
  } else if (layout.kind == PanelKind::shorts && half_empty) {
    multiply_slices<ShortTile<Dot, kHalf>>(product, kShortSlice, Dot::kRows);
  } else if (layout.kind == PanelKind::shorts) {
    multiply_slices<ShortTile<Dot>>(product, kShortSlice, Dot::kRows);
  } else if (layout.form.has_min) {
    multiply_slices<ByteTile<Dot, true>>(product, kByteSlice, Dot::kRows);
  } else if (layout.kind != PanelKind::floats) {
    multiply_slices<ByteTile<Dot, false>>(product, kByteSlice, Dot::kRows);
  } else if (layout.type == ElementType::f32 && half_empty) {
    multiply_slices<FloatTile<float, kHalf>>(product, kFloatSlice, kTileRows);
  } else if (layout.type == ElementType::f32) {
    multiply_slices<FloatTile<float>>(product, kFloatSlice, kTileRows);
  } else if (layout.type == ElementType::f16) {
    multiply_slices<FloatTile<hwy::float16_t>>(product, kHalfSlice, kTileRows);
  } else {
    multiply_slices<FloatTile<hwy::bfloat16_t>>(product, kHalfSlice, kTileRows);
  }
}

template <class Dot>
ProductKernels kernels_with() {
  return {kTileWidth, Dot::kRows, Dot::kMaxSigned, multiply<Dot>, finish, widen_panel};
}

ProductKernels kernels(bool has_dot) { return has_dot ? kernels_with<FastDot>() : kernels_with<PlainDot>(); }

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

ProductKernels product_kernels(const Target& target) { return MYNA_FOR_TARGET(target, kernels); }

}  // namespace myna::cpu
#endif
