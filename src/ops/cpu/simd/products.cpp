#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/products.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "ops/cpu/simd/compact-inl.h"
#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

constexpr int kLineBytes = kQuad * kTileWidth;  // A quad, or a float, of each output.

// So many inputs of a panel stay in the first-level cache while every tile of rows multiplies them.
constexpr int kByteSlice = 256;
constexpr int kFloatSlice = 64;

// A few rows times a slice of a panel, added to `sums`, [rows][kTileWidth].
struct Tile {
  PreparedRows rows;
  const PanelLayout& layout;
  const std::byte* weights;
  int begin, end;  // Inputs.
  float* sums;
  const std::byte* ahead;  // Its share of the next slice, of which it prefetches `ahead_step` bytes for each line.
  int ahead_step;

  const RowGroup& group(int row, int index) const {
    return reinterpret_cast<const RowGroup*>(rows.row(row) + layout.depth)[index];
  }
};

template <class T>
struct FloatTile {
  template <int kRows>
  static HWY_NOINLINE void run(const Tile& tile) {
    Floats sums[kRows][kTileVectors];
    MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
      MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) sums[r][v] = load(tile.sums + r * kTileWidth + v * kLanes);
    }
    const std::byte* line = tile.weights;
    const std::byte* ahead = tile.ahead;
    for (int i = tile.begin; i < tile.end; ++i, line += kTileWidth * sizeof(T), ahead += tile.ahead_step) {
      prefetch_to_l2(ahead);
      Floats weights[kTileVectors];
      MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) weights[v] = load_as_floats<T>(line + v * kLanes * sizeof(T));
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        const Floats input = splat(reinterpret_cast<const float*>(tile.rows.row(r))[i]);
        MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) sums[r][v] = hn::MulAdd(weights[v], input, sums[r][v]);
      }
    }
    MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
      MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) store(sums[r][v], tile.sums + r * kTileWidth + v * kLanes);
    }
  }
};

// ByteTile and CompactRow share these two steps, so a row's result is the same alone as in a batch.
HWY_INLINE Floats add_group(Floats sum, Ints dots, Floats scale, const RowGroup& group) {
  return hn::MulAdd(hn::ConvertTo(kFloats, dots), hn::Mul(scale, splat(group.scale)), sum);
}

HWY_INLINE Floats add_min(Floats sum, Floats min, const RowGroup& group) {
  return hn::MulAdd(min, splat(group.sum), sum);
}

template <class Dot, bool kHasMin>
struct ByteTile {
  template <int kRows>
  static HWY_NOINLINE void run(const Tile& given) {
    const Tile tile = given;  // Stores to the sums cannot change a local copy.
    const BlockForm form = tile.layout.form;
    const std::byte* line = tile.weights;
    const std::byte* ahead = tile.ahead;
    const std::byte* inputs = tile.rows.data + tile.begin;
    for (int g = tile.begin / form.group; g < tile.end / form.group; ++g) {
      const auto* factors = reinterpret_cast<const float*>(line);
      line += (kHasMin ? 2 : 1) * kLineBytes;
      Ints dots[kRows][kTileVectors];
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) dots[r][v] = hn::Set(kInts, tile.group(r, g).start);
      }
      const std::byte* group_end = inputs + form.group;
      do {
        prefetch_to_l2(ahead);
        add_quads<Dot, Unsigned::lanes>(dots, line, inputs, tile.rows.stride);
        line += kLineBytes, ahead += tile.ahead_step, inputs += kQuad;
      } while (inputs != group_end);
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        const RowGroup group = tile.group(r, g);
        MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) {
          float* sum = tile.sums + r * kTileWidth + v * kLanes;
          const Floats scaled = add_group(load(sum), dots[r][v], load(factors + v * kLanes), group);
          store(kHasMin ? add_min(scaled, load(factors + kTileWidth + v * kLanes), group) : scaled, sum);
        }
      }
    }
  }
};

// One row has no use for widened codes, so it unpacks them in registers.
template <class Dot>
struct CompactRow {
  static constexpr int kPrefetchDistance = 4096;

  template <ElementType kType>
  static HWY_NOINLINE void run(const PanelProduct& product, float* out) {
    using Reader = CompactReader<kType>;
    constexpr int kUnitBytes = divide_up(Reader::kBytes, Reader::kUnits);
    const int depth = product.layout->depth;
    const std::byte* inputs = product.rows.data;
    const auto* group = reinterpret_cast<const RowGroup*>(inputs + depth);
    Floats sums[kTileVectors];
    for (Floats& sum : sums) sum = splat(0);
    for (int block = 0; block < depth / Reader::kForm.length; ++block) {
      const Reader reader{product.panel + block * Reader::kBytes};
      for (int unit = 0; unit < Reader::kUnits; ++unit, inputs += Reader::kUnit) {
        prefetch_range(reader.block + unit * kUnitBytes + kPrefetchDistance, kUnitBytes);
        MYNA_UNROLL for (int half = 0; half < Reader::kUnitGroups; ++half, ++group) {
          const int index = unit * Reader::kUnitGroups + half;
          MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) {
            Ints dots = hn::Set(kInts, group->start);
            MYNA_UNROLL for (int quad = half * Reader::kGroupQuads; quad < (half + 1) * Reader::kGroupQuads; ++quad) {
              dots = Dot::add(dots, reader.codes(unit, quad, v), splat_quad(inputs + quad * kQuad));
            }
            sums[v] = add_group(sums[v], dots, reader.scale(index, v), *group);
            if constexpr (Reader::kForm.has_min) sums[v] = add_min(sums[v], reader.min(index, v), *group);
          }
        }
      }
    }
    for (int v = 0; v < kTileVectors; ++v) store(sums[v], out + v * kLanes);
  }
};

template <Activation kActivation>
HWY_INLINE Floats activate(Floats x) {
  if constexpr (kActivation == Activation::relu) return hn::ZeroIfNegative(x);
  if constexpr (kActivation == Activation::gelu_erf) return gelu(x);
  if constexpr (kActivation == Activation::gelu_tanh) return gelu_by_tanh(x);
  if constexpr (kActivation == Activation::tanh) return tanh(x);
  if constexpr (kActivation == Activation::silu) return hn::Mul(x, sigmoid(x));
  if constexpr (kActivation == Activation::sigmoid) return sigmoid(x);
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

template <class Kernel>
void multiply_slices(const PanelProduct& product, int slice, int tile_rows) {
  HWY_ALIGN float sums[PanelProduct::kMaxRows * kTileWidth];
  HWY_ALIGN std::byte wide[2 * kByteSlice * kTileWidth];
  const PanelLayout& layout = *product.layout;
  const int rows = product.rows.count;
  const int tiles = divide_up(rows, tile_rows);
  const std::size_t slice_bytes = layout.bytes(slice);
  const auto share = static_cast<int>(slice_bytes) / tiles;
  const int ahead_step = divide_up(share, layout.kind == PanelKind::floats ? slice : slice / kQuad);

  const std::byte* stored = product.panel;
  for (int begin = 0; begin < layout.depth; begin += slice, stored += slice_bytes) {
    const int end = std::min(layout.depth, begin + slice);
    if (layout.kind == PanelKind::compact) widen_panel(layout, stored, end - begin, wide);
    const std::byte* weights = layout.kind == PanelKind::compact ? wide : stored;
    const std::byte* ahead = product.panel + layout.bytes(end);
    for (int first = 0; first < rows; first += tile_rows, ahead += share) {
      const int count = std::min(tile_rows, rows - first);
      float* tile_sums = sums + first * kTileWidth;
      if (begin == 0) std::fill_n(tile_sums, count * kTileWidth, 0.0F);
      for (int row = first; end == layout.depth && row < first + count; ++row) {
        prefetch_range(reinterpret_cast<const std::byte*>(product.out.row(row)), kLineBytes);
      }
      run_tile<Kernel>(
          count, Tile{product.rows.slice(first, count), layout, weights, begin, end, tile_sums, ahead, ahead_step});
      if (end == layout.depth) finish(product, first, count, tile_sums);
    }
  }
}

template <class Dot>
void multiply(const PanelProduct& product) {
  const PanelLayout& layout = *product.layout;
  if (layout.kind == PanelKind::compact && product.rows.count == 1) {
    HWY_ALIGN float sums[kTileWidth];
    run_for_block_type<CompactRow<Dot>>(layout.type, product, &sums[0]);
    finish(product, 0, 1, sums);
  } else if (layout.form.has_min) {
    multiply_slices<ByteTile<Dot, true>>(product, kByteSlice, Dot::kRows);
  } else if (layout.kind != PanelKind::floats) {
    multiply_slices<ByteTile<Dot, false>>(product, kByteSlice, Dot::kRows);
  } else if (layout.type == ElementType::f32) {
    multiply_slices<FloatTile<float>>(product, kFloatSlice, kTileRows);
  } else if (layout.type == ElementType::f16) {
    multiply_slices<FloatTile<hwy::float16_t>>(product, 2 * kFloatSlice, kTileRows);
  } else {
    multiply_slices<FloatTile<hwy::bfloat16_t>>(product, 2 * kFloatSlice, kTileRows);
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
