#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/stretches.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <cmath>

#include "ops/cpu/simd/epilogue-inl.h"
#include "ops/cpu/simd/rounding-inl.h"
#include "ops/cpu/simd/winograd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

// A narrow panel stays in the first-level cache, and leaves registers for more rows.
constexpr int kPanelVectors = 2;
constexpr int kWidth = kPanelVectors * kLanes;
constexpr int kPairs = Stretch::kChannels / 2;
constexpr int kPairBytes = 2 * sizeof(std::int16_t);
constexpr int kPairLineBytes = kWidth * kPairBytes;  // One pair of inputs of every output.
constexpr int kGroupBytes = kPairs * kPairLineBytes;

// Where a target has spare adders, Winograd's product (see winograd.h) crosses so many of a line's pairs with as many
// next ones. That leaves 11 multiplications of 16, beside 10 additions.
constexpr int kCrossedPairs = HWY_TARGET == HWY_AVX3 ? 5 : 0;

template <int kCrossed>
void cross_weights(const PanelLayout& layout, std::byte* panel) {
  for (int offset = 0; offset < kPairLineBytes; offset += kVectorBytes) {
    Ints sums = hn::Zero(kInts);
    for (int input = 0; input < layout.depth; input += Stretch::kChannels) {
      const std::byte* line = panel + layout.bytes(input) + offset;
      for (int pair = 0; pair < kCrossed; ++pair, line += kPairLineBytes)
        sums = PlainDot::add_shorts(sums, load_quads(line), load_quads(line + kCrossed * kPairLineBytes));
    }
    store_quads(sums, panel + kWidth * offsetof(ShortTail, crossed) + offset);
  }
}

// An output's inputs are at most as long as `taps` of the longest row. NaN reaches the scale.
float scale_of(const float* rows, const Stretch& stretch) {
  Floats longest = splat(1e-30F), largest = splat(0);
  for (int row = 0; row < stretch.rows; ++row) {
    Floats squares[2] = {splat(0), splat(0)};
    for (int i = 0; i < stretch.groups * Stretch::kChannels; i += 2 * kLanes, rows += 2 * kLanes) {
      const Floats first = load(rows), second = load(rows + kLanes);
      squares[0] = hn::MulAdd(first, first, squares[0]);
      squares[1] = hn::MulAdd(second, second, squares[1]);
      largest = larger_magnitude(largest, larger_magnitude(hn::Abs(first), hn::Abs(second)));
    }
    longest = larger_magnitude(longest, hn::Abs(hn::SumOfLanes(kFloats, hn::Add(squares[0], squares[1]))));
  }
  const float length = std::sqrt(hn::GetLane(longest) * static_cast<float>(stretch.taps));
  return std::max(length / kShortLength, largest_lane(largest) / kLargestShort);
}

// The sums wrap, as the products' own do.
template <int kCrossed>
void cross_rows(const Stretch stretch) {
  for (int row = 0; row < stretch.rows; ++row) {
    Ints sums = hn::Zero(kInts);
    for (int group = 0; group < stretch.groups; ++group) {
      const std::byte* line = stretch.line(group, row);
      sums = PlainDot::add_shorts(sums, load_quads(line), load_quads(line + kCrossed * kPairBytes));
    }
    stretch.crossed[row] = hn::ReduceSum(kInts, hn::IfThenElseZero(hn::FirstN(kInts, kCrossed), sums));
  }
  const int outputs = stretch.rows - (stretch.taps - 1) * stretch.dilation;
  for (int row = 0; row < outputs; row += kLanes) {
    Ints sums = hn::Zero(kInts);
    for (int tap = 0; tap < stretch.taps; ++tap)
      sums = hn::Add(sums, hn::LoadN(kInts, stretch.crossed + row + tap * stretch.dilation, outputs - row));
    hn::StoreN(sums, kInts, stretch.crossed + row, outputs - row);
  }
}

template <int kCrossed>
void round_rows(const float* rows, Stretch& given) {
  given.scale = scale_of(rows, given);
  const Stretch stretch = given;  // Stores to the codes cannot change a local copy.
  const Floats inverse = splat(1 / stretch.scale);
  const auto biased = [&](const float* values)
                          HWY_ATTR { return hn::MulAdd(load(values), inverse, splat(kRoundingBias)); };
  for (int row = 0; row < stretch.rows; ++row) {
    for (int group = 0; group < stretch.groups; ++group, rows += Stretch::kChannels) {
      auto* line = reinterpret_cast<std::int16_t*>(stretch.line(group, row));
      MYNA_UNROLL for (int i = 0; i < Stretch::kChannels; i += 2 * kLanes)
          hn::StoreU(low_shorts(biased(rows + i), biased(rows + i + kLanes)), kShorts, line + i);
    }
  }
  if constexpr (kCrossed > 0) cross_rows<kCrossed>(stretch);
}

// Writes the first kVectors vectors of kRows rows of `sums`, [rows][kWidth].
template <class Dot, int kCrossed, int kVectors>
struct StretchTile {
  template <int kRows>
  static HWY_INLINE void add_line(Ints (&dots)[kRows][kVectors], const std::byte* inputs, const std::byte* weights) {
    const auto input = [&](int row, int pair)
                           HWY_ATTR { return splat_quad(inputs + row * Stretch::kLineBytes + pair * kPairBytes); };
    const auto load_pair = [&](int pair, Ints(&to)[kVectors]) HWY_ATTR {
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) to[v] =
          load_quads(weights + pair * kPairLineBytes + v * kVectorBytes);
    };
    const auto add_plain = [&](int pair) HWY_ATTR {
      Ints own[kVectors];
      load_pair(pair, own);
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        const Ints x = input(r, pair);
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) dots[r][v] = Dot::add_shorts(dots[r][v], own[v], x);
      }
    };
#if HWY_TARGET == HWY_AVX3
    _Pragma("GCC unroll 1") for (int pair = 0; pair < kCrossed; ++pair) {
      Ints w1[kVectors], w2[kVectors], w3[kVectors];
      load_pair(pair, w1);
      load_pair(kCrossed + pair, w2);
      load_pair(2 * kCrossed + pair, w3);
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        const Ints x1 = input(r, pair), x2 = input(r, kCrossed + pair), x3 = input(r, 2 * kCrossed + pair);
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) dots[r][v] =
            add_crossed(Dot::add_shorts(dots[r][v], w3[v], x3), x1, x2, w1[v], w2[v]);
      }
    }
#endif
    _Pragma("GCC unroll 1") for (int pair = 3 * kCrossed; pair < kPairs; ++pair) add_plain(pair);
  }

  template <int kRows>
  static HWY_NOINLINE void run(const Stretch& stretch, int first_row, const std::byte* panel, Prefetch ahead,
                               float* sums) {
    Ints dots[kRows][kVectors];
    clear(dots);
    const std::byte* weights = panel + kWidth * sizeof(ShortTail);
    for (int tap = 0; tap < stretch.taps; ++tap) {
      for (int group = 0; group < stretch.groups; ++group, weights += kGroupBytes, ahead.next += ahead.step) {
        prefetch_range(ahead.next, 3 * kCacheLine);
        add_line(dots, stretch.line(group, first_row + tap * stretch.dilation), weights);
      }
    }
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Floats scales = hn::Mul(load_as_floats<float>(panel + v * kVectorBytes), splat(stretch.scale));
      const Ints crossed = load_quads(panel + kWidth * offsetof(ShortTail, crossed) + v * kVectorBytes);
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        Ints dot = dots[r][v];
        if constexpr (kCrossed > 0)
          dot = hn::Sub(hn::Sub(dot, crossed), hn::Set(kInts, stretch.crossed[first_row + r]));
        store(hn::Mul(hn::ConvertTo(kFloats, dot), scales), sums + r * kWidth + v * kLanes);
      }
    }
  }
};

template <class Dot, int kCrossed>
void multiply(const Stretch& stretch, const PanelProduct& product) {
  constexpr int kMostRows = kTileVectors == 4 ? 10 : Dot::kRows;  // With 32 registers, or with 16.
  const int rows = product.out.rows;
  const int lines = stretch.taps * stretch.groups;
  Prefetch ahead{product.panel + product.layout->bytes(product.layout->depth),
                 kGroupBytes / divide_up(rows, kMostRows)};
  HWY_ALIGN float sums[kMostRows * kWidth];
  for (int first = 0; first < rows; first += kMostRows, ahead.next += ahead.step * lines) {
    const int count = std::min(kMostRows, rows - first);
    prefetch_outputs(product, first, count);
    if (product.out.columns <= kLanes) {
      run_tile<StretchTile<Dot, kCrossed, 1>, kMostRows>(count, stretch, first, product.panel, ahead, &sums[0]);
    } else {
      run_tile<StretchTile<Dot, kCrossed, kPanelVectors>, kMostRows>(count, stretch, first, product.panel, ahead,
                                                                     &sums[0]);
    }
    finish(product, first, count, sums);
  }
}

template <class Dot, int kCrossed>
constexpr StretchKernels kKernels{kWidth, cross_weights<kCrossed>, round_rows<kCrossed>, multiply<Dot, kCrossed>};

StretchKernels kernels(const Target& target) {
  if (target.has_spare_adders) return kKernels<FastDot, kCrossedPairs>;
  return target.has_dot ? kKernels<FastDot, 0> : kKernels<PlainDot, 0>;
}

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

StretchKernels stretch_kernels(const Target& target) { return MYNA_FOR_TARGET(target, kernels); }

}  // namespace myna::cpu
#endif
