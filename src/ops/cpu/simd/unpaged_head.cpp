#include "ops/cpu/simd/targets.h"
#include "ops/cpu/unpaged_attention.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/unpaged_head.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "ops/cpu/simd/vectors-inl.h"

// Each lane of the scores belongs to one query. So the softmax needs no sums across lanes, and keys need no padding.
HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

constexpr int kQueries = UnpagedHead::kMaxQueries;

// out[r] = the sum over i of left[r][i] * right[i], times factors[r] if there are any. `left` may be a transposed view.
struct SmallProduct {
  const float* left;
  std::ptrdiff_t left_row_step, left_column_step;
  Tensor right;
  const float* factors;
  Tensor out;
};

template <int kVectors>
struct SmallTile {
  template <int kRows>
  static HWY_NOINLINE void run(const SmallProduct& given, int row, int column) {
    const SmallProduct product = given;  // Stores to the output cannot change a local copy.
    Floats sums[kRows][kVectors];
    MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = splat(0);
    }
    const float* left = product.left + row * product.left_row_step;
    const float* right = product.right.data + column;
    int remaining = product.right.rows;
    do {
      Floats line[kVectors];
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) line[v] = load(right + v * kLanes);
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        const Floats factor = splat(left[r * product.left_row_step]);
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(line[v], factor, sums[r][v]);
      }
      left += product.left_column_step, right += product.right.stride;
    } while (--remaining > 0);
    MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
      const Floats factor = splat(product.factors != nullptr ? product.factors[row + r] : 1);
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v)
          store(hn::Mul(sums[r][v], factor), product.out.row(row + r) + column + v * kLanes);
    }
  }
};

// The output's columns from `column` on, which are whole vectors.
template <int kVectors = kTileVectors>
void multiply(const SmallProduct& product, int column = 0) {
  for (; column + kVectors * kLanes <= product.out.columns; column += kVectors * kLanes) {
    for (int row = 0; row < product.out.rows; row += kTileRows)
      run_tile<SmallTile<kVectors>>(std::min(kTileRows, product.out.rows - row), product, row, column);
  }
  if constexpr (kVectors > 1) multiply<kVectors - 1>(product, column);
}

// Interleaving the two halves of a square, once for each bit of its side, transposes it.
HWY_INLINE void transpose(Floats (&square)[kLanes]) {
  MYNA_UNROLL for (int bit = 1; bit < kLanes; bit *= 2) {
    Floats next[kLanes];
    MYNA_UNROLL for (int i = 0; i < kLanes / 2; ++i) {
      next[2 * i] = hn::InterleaveWholeLower(kFloats, square[i], square[i + kLanes / 2]);
      next[2 * i + 1] = hn::InterleaveWholeUpper(kFloats, square[i], square[i + kLanes / 2]);
    }
    MYNA_UNROLL for (int i = 0; i < kLanes; ++i) square[i] = next[i];
  }
}

// The lanes past the last query repeat it.
void transpose_queries(Tensor queries, float scale, Tensor to) {
  for (int first = 0; first < queries.rows; first += kLanes) {
    for (int channel = 0; channel < queries.columns; channel += kLanes) {
      Floats square[kLanes];
      MYNA_UNROLL for (int i = 0; i < kLanes; ++i) square[i] =
          load(queries.row(std::min(first + i, queries.rows - 1)) + channel);
      transpose(square);
      MYNA_UNROLL for (int i = 0; i < kLanes; ++i) store(hn::Mul(square[i], splat(scale)), to.row(channel + i) + first);
    }
  }
}

void add_bias(const float* bias, Tensor scores) {
  for (int key = 0; key < scores.rows; ++key) {
    float* row = scores.row(key);
    const float* added = bias + scores.rows - 1 - key;
    for (int i = 0; i < scores.columns; i += kLanes) store(hn::Add(load(row + i), load(added + i)), row + i);
  }
}

// Turns scores in base 2 into weights, and gives the inverse of each column's sum.
void weigh(Tensor scores, float* inverses) {
  for (int first = 0; first < scores.columns; first += kLanes) {
    Floats peak = load(scores.data + first);
    for (int key = 1; key < scores.rows; ++key) peak = hn::Max(peak, load(scores.row(key) + first));
    Floats total = splat(0);
    for (int key = 0; key < scores.rows; ++key) {
      const Floats exponent = hn::Sub(load(scores.row(key) + first), peak);
      const Floats weight = exp2(exponent);
      store(weight, scores.row(key) + first);
      total = hn::Add(total, add_damage(weight, exponent));
    }
    store(hn::Div(splat(1), total), inverses + first);
  }
}

// The next head lies just after this one in each row.
HWY_INLINE void prefetch_next_head(Tensor x) {
  for (int row = 0; row < x.rows; ++row)
    prefetch_range(reinterpret_cast<const std::byte*>(x.row(row) + x.columns), x.columns * sizeof(float));
}

void attend(const UnpagedHead& head) {
  const int size = head.queries.columns;
  const int keys = head.keys.rows;
  const int lanes = round_up(head.queries.rows, kLanes);
  HWY_ALIGN float turned[CacheShape::kMaxHeadSize * kQueries];
  HWY_ALIGN float inverses[kQueries];
  const Tensor queries{turned, size, lanes, lanes};
  const Tensor scores{head.scratch, keys, lanes, lanes};
  const Tensor values{scores.row(keys), keys, size, size};

  transpose_queries(head.queries, head.scale * kLog2E, queries);
  prefetch_next_head(head.queries);
  multiply({head.keys.data, head.keys.stride, 1, queries, nullptr, scores});
  prefetch_next_head(head.keys);
  if (head.bias != nullptr) add_bias(head.bias, scores);
  weigh(scores, inverses);
  // Rows that lie far apart compete for the same sets of the cache, and the values are read many times.
  for (int key = 0; key < keys; ++key) {
    for (int i = 0; i < size; i += kLanes) store(load(head.values.row(key) + i), values.row(key) + i);
  }
  prefetch_next_head(head.values);
  multiply({scores.data, 1, scores.stride, values, inverses, head.out});
}

UnpagedHeadKernel kernel(const Target& /*target*/) { return attend; }

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

UnpagedHeadKernel unpaged_head_kernel(const Target& target) { return MYNA_FOR_TARGET(target, kernel); }

}  // namespace myna::cpu
#endif
