// The innermost loops of 8-bit products: a few rows times part of a panel, with the sums in registers.
#if defined(MYNA_BYTE_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_BYTE_TILES_INL_H
#undef MYNA_BYTE_TILES_INL_H
#else
#define MYNA_BYTE_TILES_INL_H
#endif

#include "ops/cpu/simd/codebook-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

// A tile's place in a wide panel and in its rows.
struct TileCursor {
  // Passes some inputs, and prefetches their share of the panel's next slice.
  HWY_INLINE void pass(int count) {
    line += count * kCodeWidth;
    inputs += count;
    const std::byte* end = ahead + count / ByteRounding::kStep * ahead_step;
    do {
      prefetch_to_l2(ahead);
    } while ((ahead += kCacheLine) < end);
    ahead = end;
  }

  const std::byte* line;
  const std::byte* inputs;  // Of the first row.
  std::size_t stride;       // Between rows.
  const std::byte* ahead;
  std::ptrdiff_t ahead_step;  // For each ByteRounding::kStep inputs.
};

// The integer sums of one run of a tile, which grow by a quad at a time.
template <class Dot, int kRows>
struct QuadSums {
  HWY_INLINE explicit QuadSums(const TileCursor& at) {
    MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
      MYNA_UNROLL for (Ints& sum : sums[r]) sum = splat_quad(at.inputs + r * at.stride);
    }
  }

  template <int kInputs>
  HWY_INLINE void add(const TileCursor& at) {
    MYNA_UNROLL for (int i = 0; i < kInputs; i += kQuad) {
      Ints weights[kCodeVectors];
      MYNA_UNROLL for (int v = 0; v < kCodeVectors; ++v) weights[v] =
          load_quads(at.line + i * kCodeWidth + v * kVectorBytes);
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        const Ints quad = splat_quad(at.inputs + r * at.stride + i);
        MYNA_UNROLL for (int v = 0; v < kCodeVectors; ++v) sums[r][v] = Dot::extend_run(sums[r][v], weights[v], quad);
      }
    }
  }

  HWY_INLINE Ints total(int row, int vector) const { return Dot::end_run(sums[row][vector]); }

  Ints sums[kRows][kCodeVectors];
};

template <class Dot>
struct ByQuads : Dot {
  template <int kRows>
  using Sums = QuadSums<Dot, kRows>;
};

#if HWY_ARCH_ARM
// The same with i8mm, whose SMMLA multiplies 8 inputs of two rows by those of two outputs. Its four sums are the first
// row's two and then the second's.
template <int kRows>
struct MatrixSums {
  static constexpr int kPairs = divide_up(kRows, 2);

  HWY_INLINE explicit MatrixSums(const TileCursor& at) {
    MYNA_UNROLL for (int p = 0; p < kPairs; ++p) {
      MYNA_UNROLL for (Ints& sum : sums[p]) sum = join(0, splat_quad(row(at, 2 * p)), splat_quad(row(at, 2 * p + 1)));
    }
  }

  template <int kInputs>
  HWY_INLINE void add(const TileCursor& at) {
    MYNA_UNROLL for (int i = 0; i < kInputs; i += 2 * kQuad) {
      const int first = i / kVectorBytes * kVectorBytes;
      Ints rows[kPairs];
      MYNA_UNROLL for (int p = 0; p < kPairs; ++p) rows[p] =
          join(i - first, load_quads(row(at, 2 * p) + first), load_quads(row(at, 2 * p + 1) + first));
      MYNA_UNROLL for (int v = 0; v < 2 * kCodeVectors; ++v) {
        const Ints outputs = load_quads(at.line + i * kCodeWidth + v * kVectorBytes);
        MYNA_UNROLL for (int p = 0; p < kPairs; ++p) {
          asm volatile(".arch armv8.2-a+dotprod+i8mm\n\tsmmla %0.4s, %1.16b, %2.16b"
                       : "+w"(sums[p][v].raw)
                       : "w"(rows[p].raw), "w"(outputs.raw));
        }
      }
    }
  }

  HWY_INLINE Ints total(int row, int vector) const {
    return join(row % 2, sums[row / 2][2 * vector], sums[row / 2][2 * vector + 1]);
  }

  // An odd last row is paired with itself.
  static HWY_INLINE const std::byte* row(const TileCursor& at, int index) {
    return at.inputs + std::min(index, kRows - 1) * at.stride;
  }

  // The lower halves of both vectors, or else their upper ones.
  static HWY_INLINE Ints join(int upper, Ints first, Ints second) {
    return upper == 0 ? hn::ConcatLowerLower(kInts, second, first) : hn::ConcatUpperUpper(kInts, second, first);
  }

  Ints sums[kPairs][2 * kCodeVectors];
};

struct ByMatrices : FastDot {
  static constexpr int kLaneInputs = 2 * kQuad;

  template <int kRows>
  using Sums = MatrixSums<kRows>;
};
#endif

// ByteTile and CompactRow share these two steps, so a row's result is the same alone as in a batch. `group` points to
// a RowGroup.
HWY_INLINE Floats add_group(Floats sum, Ints dots, Floats scale, const std::byte* group) {
  return hn::MulAdd(hn::ConvertTo(kFloats, dots), hn::Mul(scale, splat_float(group + offsetof(RowGroup, scale))), sum);
}

HWY_INLINE Floats add_min(Floats sum, Floats min, const std::byte* group) {
  return hn::MulAdd(min, splat_float(group + offsetof(RowGroup, sum)), sum);
}

// A few rows times some groups of a wide panel.
struct ByteSlice {
  TileCursor start;
  int groups;
  int steps;      // Of ByteRounding::kStep inputs, in a group.
  bool is_first;  // The sums start from zero. Otherwise they are added to.
};

// `out` is [rows][kCodeWidth]. `kGroup` is the inputs of a group that is one short run, or else 0.
template <class Dot, bool kHasMin, int kGroup>
struct ByteTile {
  template <int kRows>
  static HWY_NOINLINE void run(const ByteSlice& slice, float* out) {
    TileCursor at = slice.start;
    Floats sums[kRows][kCodeVectors];
    MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
      MYNA_UNROLL for (int v = 0; v < kCodeVectors; ++v) sums[r][v] =
          slice.is_first ? splat(0) : load(out + r * kCodeWidth + v * kLanes);
    }
    for (int left = slice.groups; left > 0; --left) {
      const auto* factors = reinterpret_cast<const float*>(at.line);
      const std::byte* group = at.inputs;
      at.line += (kHasMin ? 2 : 1) * kCodeLineBytes;
      at.inputs += sizeof(RowGroup);
      Ints dots[kRows][kCodeVectors];
      sum_group(at, slice.steps, dots);
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        MYNA_UNROLL for (int v = 0; v < kCodeVectors; ++v) {
          sums[r][v] = add_group(sums[r][v], dots[r][v], load(factors + v * kLanes), group + r * at.stride);
          if (kHasMin) sums[r][v] = add_min(sums[r][v], load(factors + kCodeWidth + v * kLanes), group + r * at.stride);
        }
      }
    }
    MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
      MYNA_UNROLL for (int v = 0; v < kCodeVectors; ++v) store(sums[r][v], out + r * kCodeWidth + v * kLanes);
    }
  }

  template <int kRows>
  static HWY_INLINE void sum_group(TileCursor& at, int steps, Ints (&dots)[kRows][kCodeVectors]) {
    constexpr bool kManyRuns = kGroup == 0 && Dot::kSumsInHalves;
    constexpr int kInputs = kGroup > 0 ? kGroup : ByteRounding::kStep;
    clear(dots);
    do {
      typename Dot::template Sums<kRows> run(at);
      at.inputs += sizeof(std::int32_t);
      do {
        run.template add<kInputs>(at);
        at.pass(kInputs);
      } while (kGroup == 0 && !kManyRuns && --steps > 0);
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        MYNA_UNROLL for (int v = 0; v < kCodeVectors; ++v) dots[r][v] = hn::Add(dots[r][v], run.total(r, v));
      }
    } while (kManyRuns && --steps > 0);
  }
};

// One row has no use for widened codes, so it unpacks them in registers. `out` is [products][kCodeWidth].
template <class Dot>
struct CompactRow {
  static constexpr int kPrefetchedBytes = 4096;  // Of all panels together.

  template <ElementType kType>
  static HWY_NOINLINE void run(std::span<const PanelProduct> products, float* out) {
    using Reader = CompactReader<kType>;
    constexpr std::size_t kRowBytes = ByteRounding(Reader::kForm, Dot::kSumsInHalves).bytes(Reader::kForm.length);
    const int distance = kPrefetchedBytes / static_cast<int>(products.size());
    const int blocks = products[0].layout->depth / Reader::kForm.length;
    const std::byte* group = products[0].rows.data;
    for (std::size_t i = 0; i < products.size() * kCodeWidth; i += kLanes) store(splat(0), out + i);
    for (int block = 0; block < blocks; ++block, group += kRowBytes) {
      for (float* sums = out; const PanelProduct& product : products) {
        add_block(Reader{product.panel + block * Reader::kBytes}, group, distance, sums);
        sums += kCodeWidth;
      }
    }
  }

  template <class Reader>
  static HWY_INLINE void add_block(const Reader reader, const std::byte* group, int distance, float* out) {
    constexpr ByteRounding kRounding(Reader::kForm, Dot::kSumsInHalves);
    constexpr int kUnitBytes = divide_up(Reader::kBytes, Reader::kUnits);
    Floats sums[kCodeVectors];
    MYNA_UNROLL for (int v = 0; v < kCodeVectors; ++v) sums[v] = load(out + v * kLanes);
    for (int unit = 0; unit < Reader::kUnits; ++unit) {
      prefetch_range(reader.block + unit * kUnitBytes + distance, kUnitBytes);
      MYNA_UNROLL for (int half = 0; half < Reader::kUnitGroups; ++half, group += kRounding.group_bytes()) {
        const int index = unit * Reader::kUnitGroups + half;
        MYNA_UNROLL for (int v = 0; v < kCodeVectors; ++v) {
          const Ints dots = sum_group(reader, unit, half * Reader::kGroupQuads, v, group + sizeof(RowGroup));
          sums[v] = add_group(sums[v], dots, reader.scale(index, v), group);
          if constexpr (Reader::kForm.has_min) sums[v] = add_min(sums[v], reader.min(index, v), group);
        }
      }
    }
    MYNA_UNROLL for (int v = 0; v < kCodeVectors; ++v) store(sums[v], out + v * kLanes);
  }

  template <class Reader>
  static HWY_INLINE Ints sum_group(const Reader& reader, int unit, int quad, int vector, const std::byte* run) {
    constexpr ByteRounding kRounding(Reader::kForm, Dot::kSumsInHalves);
    Ints total = hn::Zero(kInts);
    MYNA_UNROLL for (int first = 0; first < kRounding.group; first += kRounding.run, run += kRounding.run_bytes()) {
      Ints dots = splat_quad(run);
      MYNA_UNROLL for (int i = 0; i < kRounding.run; i += kQuad, ++quad) dots =
          Dot::extend_run(dots, reader.codes(unit, quad, vector), splat_quad(run + sizeof(std::int32_t) + i));
      total = hn::Add(total, Dot::end_run(dots));
    }
    return total;
  }
};

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
