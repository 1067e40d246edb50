// The innermost loops of products: a few rows times part of a panel, with the sums in registers.
#if defined(MYNA_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_TILES_INL_H
#undef MYNA_TILES_INL_H
#else
#define MYNA_TILES_INL_H
#endif

#include "ops/cpu/simd/compact-inl.h"
#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

inline constexpr int kLineBytes = kQuad * kTileWidth;  // A quad, or a float, of each output.

// A few rows times a slice of a panel, added to `sums`, [rows][kTileWidth].
struct Tile {
  PreparedRows rows;
  const PanelLayout& layout;
  const std::byte* weights;
  int begin, end;  // Inputs, of each of the rows' taps.
  int tap_inputs;
  float* sums;
  const std::byte* ahead;  // Its share of the next slice, of which it prefetches `ahead_step` bytes for each line.
  int ahead_step;

  const RowGroup& group(int row, int index) const {
    return reinterpret_cast<const RowGroup*>(rows.row(row) + layout.depth)[index];
  }
};

// This and the next compute only the first kVectors vectors of the panel's outputs.
template <class T, int kVectors = kTileVectors>
struct FloatTile {
  template <int kRows>
  static HWY_NOINLINE void run(const Tile& tile) {
    Floats sums[kRows][kVectors];
    MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = load(tile.sums + r * kTileWidth + v * kLanes);
    }
    const std::byte* line = tile.weights;
    const std::byte* ahead = tile.ahead;
    for (int tap = 0; tap < tile.rows.taps; ++tap) {
      const std::byte* inputs = tile.rows.data + tap * tile.rows.tap_stride + tile.begin * sizeof(float);
      const std::byte* end = inputs + (tile.end - tile.begin) * sizeof(float);
      do {
        prefetch_to_l2(ahead);
        Floats weights[kVectors];
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = load_as_floats<T>(line + v * kLanes * sizeof(T));
        MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
          const Floats input = splat(*reinterpret_cast<const float*>(inputs + r * tile.rows.stride));
          MYNA_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(weights[v], input, sums[r][v]);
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

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
