// What attention shares between the types of page. Scores are in base 2.
#if defined(MYNA_PAGES_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_PAGES_INL_H
#undef MYNA_PAGES_INL_H
#else
#define MYNA_PAGES_INL_H
#endif

#include <algorithm>
#include <cmath>

#include "ops/cpu/simd/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

inline constexpr int kBlockPages = kBlockKeys / kPageTokens;
inline constexpr float kHiddenScore = -1e30F;
inline constexpr float kFirstPeak = -1e20F;  // Below every real score, and far above a hidden one.

struct KeyBlock {
  const std::byte* pages[kBlockPages];  // Those past the last key repeat its page.
  std::ptrdiff_t ahead;                 // From this block to the next, for prefetching.
  std::ptrdiff_t to_values, to_scales;  // From a page's start.
  int size, value_size;                 // Of a key and of a value.

  const PageScales& scales(unsigned key) const {
    return *reinterpret_cast<const PageScales*>(pages[key / kPageTokens] + to_scales);
  }

  // On pages with values of 8 bits, the quads of a channel and those after it, for the four keys from `key`.
  const std::byte* value_quads(std::size_t key, int channel) const {
    return pages[key / kPageTokens] + to_values + key % kPageTokens * value_size + channel * kQuad;
  }
};

// A query's progress. So far its output is `sums` / the sum of `total`'s lanes; both are relative to 2^peak.
struct QueryState {
  // Merges a block's weighted values into the sums.
  HWY_INLINE void add_block(int channel, Floats block_sums) {
    store(hn::MulAdd(block_sums, splat(admit), hn::Mul(load(sums + channel), splat(keep))), sums + channel);
  }

  HWY_ALIGN float total[kLanes];
  float peak;
  float keep, admit;  // Factors for the old sums and for the current block's.
  float step;         // Of the query's codes, times the scale of the scores.
  HWY_ALIGN float sums[CacheShape::kMaxHeadSize];
  HWY_ALIGN std::byte query[sizeof(float) * CacheShape::kMaxHeadSize];  // In the form that the type of page multiplies.
};

struct BlockScores {
  HWY_ALIGN float rows[kTileRows][kBlockKeys];           // Scores, and then any float weights.
  HWY_ALIGN std::byte codes[kTileRows][2 * kBlockKeys];  // Integer weights.
};

// What the types of page with integer keys and values share.
struct IntegerPages {
  // Starts a token: its value, rounded to bytes, goes to byte `place` of its quads. The caller writes the key.
  static HWY_INLINE void write_value(const float* value, int size, int slot, int place, std::byte* values,
                                     float key_step) {
    auto& factors = *reinterpret_cast<PageScales*>(values + kPageTokens * size);
    // Empty slots are read too, and what a past user left there may not be finite.
    if (slot == 0) factors = {};
    std::fill(factors.value_inverse.begin() + slot, factors.value_inverse.end(), 0.0F);
    const float step = std::max(largest_magnitude(value, size) * (1 / kMaxCode), 1e-10F);
    factors.key[slot] = key_step;
    factors.value_log2[slot] = std::log2(step);
    factors.value_inverse[slot] = 1 / step + nan_if_damaged(step + key_step);  // The weights' clamp would hide it.

    const Ints own = hn::Set(kInts, static_cast<std::int32_t>(0xFFU << (8U * place)));
    std::byte* quads = values + slot / kQuad * kQuad * size;
    for (int i = 0; i < size; i += kLanes, quads += kVectorBytes) {
      const Ints biased = hn::BitCast(kInts, hn::MulAdd(load(value + i), splat(1 / step), splat(kRoundingBias)));
      store_quads(hn::BitwiseIfThenElse(own, hn::ShiftLeftSame(biased, 8 * place), load_quads(quads)), quads);
    }
  }

  // The reverse. It returns the step of the token's key.
  static float read_value(const std::byte* values, int size, int slot, int place, float* value) {
    const auto& factors = *reinterpret_cast<const PageScales*>(values + kPageTokens * size);
    const Floats step = splat(1 / factors.value_inverse[slot]);
    const std::byte* quads = values + slot / kQuad * kQuad * size;
    for (int i = 0; i < size; i += kLanes, quads += kVectorBytes) {
      const Ints codes = hn::ShiftRight<24>(hn::ShiftLeftSame(load_quads(quads), 24 - 8 * place));
      store(hn::Mul(hn::ConvertTo(kFloats, codes), step), value + i);
    }
    return factors.key[slot];
  }

  // What Score has added to the scores of a vector of keys.
  static HWY_INLINE Floats score_offsets(const KeyBlock& block, unsigned key) {
    return load(&block.scales(key).value_log2[key % kPageTokens]);
  }

  // Where each vector of a tile's keys starts. On both types a token takes four bytes of a line.
  static HWY_INLINE void find_keys(const KeyBlock& block, unsigned first, const std::byte* (&keys)[kTileVectors]) {
    MYNA_UNROLL for (unsigned v = 0; v < kTileVectors; ++v) {
      const unsigned key = first + v * kLanes;
      keys[v] = block.pages[key / kPageTokens] + key % kPageTokens * kQuad;
    }
  }

  static HWY_INLINE void load_keys(const KeyBlock& block, const std::byte* const (&keys)[kTileVectors],
                                   std::ptrdiff_t offset, Ints (&lanes)[kTileVectors]) {
    MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) {
      lanes[v] = load_quads(keys[v] + offset);
      if (v * kLanes % kPageTokens == 0) prefetch_to_l2(keys[v] + offset + block.ahead);
    }
  }

  template <int kRows>
  static HWY_INLINE void store_scores(const KeyBlock& block, unsigned first, const Ints (&dots)[kRows][kTileVectors],
                                      const QueryState* states, BlockScores* scores) {
    MYNA_UNROLL for (unsigned v = 0; v < kTileVectors; ++v) {
      const unsigned key = first + v * kLanes;
      const PageScales& factors = block.scales(key);
      prefetch_range(reinterpret_cast<const std::byte*>(&factors) + block.ahead, sizeof factors);
      const Floats key_scale = load(&factors.key[key % kPageTokens]);
      const Floats offset = load(&factors.value_log2[key % kPageTokens]);
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        const Floats score = hn::Mul(hn::ConvertTo(kFloats, dots[r][v]), key_scale);
        store(hn::MulAdd(score, splat(states[r].step), offset), scores->rows[r] + key);
      }
    }
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void add_blocks(const Ints (&dots)[kRows][kVectors], int first, QueryState* states) {
    MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) states[r].add_block(first + v * kLanes,
                                                                         hn::ConvertTo(kFloats, dots[r][v]));
    }
  }

  // `Series` times 2^(score - peak).
  template <class Series>
  static HWY_INLINE Floats weight_of(const float* scores, Floats peak) {
    return power_of_two<Series>(hn::Max(hn::Sub(load(scores), peak), splat(kLeastExponent)));
  }

  static HWY_INLINE Floats add_to_total(const KeyBlock& block, unsigned key, Floats weights, Floats total) {
    return hn::MulAdd(weights, load(&block.scales(key).value_inverse[key % kPageTokens]), total);
  }
};

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
