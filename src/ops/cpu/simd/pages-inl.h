// The arithmetic of attention on each type of page. Scores are in base 2.
#if defined(MYNA_PAGES_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_PAGES_INL_H
#undef MYNA_PAGES_INL_H
#else
#define MYNA_PAGES_INL_H
#endif

#include <algorithm>
#include <cmath>

#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

// The softmax is brought up to date once for each block of keys. Blocks start at multiples of this.
inline constexpr int kBlockKeys = 128;
inline constexpr int kBlockPages = kBlockKeys / kPageTokens;

inline constexpr float kHiddenScore = -1e30F;
inline constexpr float kFirstPeak = -1e20F;  // Below every real score, and far above a hidden one.

struct KeyBlock {
  const std::byte* pages[kBlockPages];  // Those past the last key repeat its page.
  std::ptrdiff_t ahead;                 // From this block to the next, for prefetching.
  std::ptrdiff_t to_values;             // From a page's keys, if they are floats.
  int size;                             // Of a head.
};

// A query's progress. So far its output is `sums` / the sum of `total`'s lanes; both are relative to 2^peak.
struct QueryState {
  HWY_ALIGN float total[kLanes];
  float peak;
  float keep, admit;  // Factors for the old sums and for the current block's.
  RowGroup rounding;
  HWY_ALIGN float sums[CacheShape::kMaxHeadSize];
  HWY_ALIGN float query[CacheShape::kMaxHeadSize];  // Scaled; on 8-bit pages, codes.
};

struct BlockScores {
  HWY_ALIGN float rows[kTileRows][kBlockKeys];  // Scores, and then weights.
  HWY_ALIGN std::byte codes[kTileRows][kBlockKeys];
};

HWY_INLINE Floats largest_score(const float* scores, int count) {
  Floats largest = load(scores);
  for (int i = kLanes; i < count; i += kLanes) largest = hn::Max(largest, load(scores + i));
  return hn::MaxOfLanes(kFloats, largest);
}

template <class T>
struct FloatPages {
  static constexpr int kRows = kTileRows;

  static void write(const float* key, const float* value, int size, std::byte* page, int slot) {
    HWY_ALIGN std::byte narrow[kVectorBytes];
    std::byte* values = page + (kPageTokens + slot) * size * sizeof(T);
    for (int i = 0; i < size; i += kLanes) {
      store_floats_as<T>(load(key + i), narrow);
      for (int lane = 0; lane < kLanes; ++lane) {
        std::memcpy(page + ((i + lane) * kPageTokens + slot) * sizeof(T), narrow + lane * sizeof(T), sizeof(T));
      }
      store_floats_as<T>(load(value + i), values + i * sizeof(T));
    }
  }

  static void prepare(const float* query, int size, float scale, QueryState& state) {
    for (int i = 0; i < size; i += kLanes) store(hn::Mul(load(query + i), splat(scale)), state.query + i);
  }

  static float score_offset(const KeyBlock& /*block*/, int /*key*/) { return 0; }

  // Scores kTileWidth keys from `first`, and prefetches their values. Mix then prefetches the next block's keys.
  struct Score {
    template <int kRows>
    static HWY_NOINLINE void run(const KeyBlock& block, int first, const QueryState* states, BlockScores* scores) {
      const std::byte* keys[kTileVectors];
      Floats sums[kRows][kTileVectors];
      MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) {
        const unsigned key = first + v * kLanes;
        keys[v] = block.pages[key / kPageTokens] + key % kPageTokens * sizeof(T);
        MYNA_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = splat(0);
      }
      for (int i = 0; i < block.size; ++i) {
        Floats channel[kTileVectors];
        MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) {
          const std::byte* line = keys[v] + i * kPageTokens * sizeof(T);
          channel[v] = load_as_floats<T>(line);
          if (v * kLanes % kPageTokens == 0) prefetch_to_l2(line + block.to_values);
        }
        MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
          const Floats query = splat(states[r].query[i]);
          MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) sums[r][v] = hn::MulAdd(channel[v], query, sums[r][v]);
        }
      }
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) store(sums[r][v], scores->rows[r] + first + v * kLanes);
      }
    }
  };

  static HWY_INLINE void weigh(const KeyBlock& /*block*/, int count, int row, QueryState& state, BlockScores& scores) {
    float* weights = scores.rows[row];
    const Floats peak = hn::Max(largest_score(weights, count), splat(state.peak));
    const Floats keep = exp2(hn::Sub(splat(state.peak), peak));
    Floats total = hn::Mul(load(state.total), keep);
    for (int i = 0; i < count; i += kLanes) {
      const Floats weight = exp2(hn::Sub(load(weights + i), peak));
      store(weight, weights + i);
      total = hn::Add(total, weight);
    }
    store(total, state.total);
    state.peak = hn::GetLane(peak);
    state.keep = hn::GetLane(keep);
  }

  // Adds the weighted values of `count` keys to kVectors vectors of channels from `first`.
  template <int kVectors>
  struct Mix {
    template <int kRows>
    static HWY_NOINLINE void run(const KeyBlock& block, int count, int first, const BlockScores* scores,
                                 QueryState* states) {
      Floats sums[kRows][kVectors];
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = hn::Mul(load(states[r].sums + first + v * kLanes), splat(states[r].keep));
        }
      }
      const std::size_t token_bytes = block.size * sizeof(T);
      for (int key = 0; key < count;) {
        const std::byte* token = block.pages[key / kPageTokens] + kPageTokens * token_bytes + first * sizeof(T);
        for (const int end = std::min(count, key + kPageTokens); key < end; ++key, token += token_bytes) {
          prefetch_range(token + block.ahead - block.to_values, kVectors * kLanes * sizeof(T));
          Floats values[kVectors];
          MYNA_UNROLL for (int v = 0; v < kVectors; ++v) values[v] = load_as_floats<T>(token + v * kLanes * sizeof(T));
          MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
            const Floats weight = splat(scores->rows[r][key]);
            MYNA_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(values[v], weight, sums[r][v]);
          }
        }
      }
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) store(sums[r][v], states[r].sums + first + v * kLanes);
      }
    }
  };
};

// Both products are in integers. Queries are rounded to bytes, and so are weights, with a scale for each block.
template <class Dot>
struct BytePages {
  static constexpr int kRows = Dot::kRows;

  static const PageScales& scales(const KeyBlock& block, unsigned key) {
    return *reinterpret_cast<const PageScales*>(block.pages[key / kPageTokens] + 2 * kPageTokens * block.size);
  }

  static void write(const float* key, const float* value, int size, std::byte* page, int slot) {
    auto& factors = *reinterpret_cast<PageScales*>(page + 2 * kPageTokens * size);
    if (slot == 0) factors = {};  // Empty slots are read too, and what a past user left there may not be finite.

    HWY_ALIGN std::byte codes[CacheShape::kMaxHeadSize];
    factors.key[slot] = round_to_bytes(key, size, 127, 0, codes).scale;
    for (int i = 0; i < size; i += kQuad) {
      std::uint32_t quad = 0;
      std::memcpy(&quad, codes + i, kQuad);
      quad ^= kByteZero * 0x01010101U;
      std::memcpy(page + i * kPageTokens + slot * kQuad, &quad, kQuad);
    }

    const float step = std::max(rounding_step(value, size, 127), 1e-10F);
    factors.value_log2[slot] = std::log2(step);
    factors.value_inverse[slot] = 1 / step;
    const Ints earlier = hn::Set(kInts, (1 << (8 * (slot % kQuad))) - 1);
    std::byte* quads = page + (kPageTokens + slot / kQuad * kQuad) * size;
    for (int i = 0; i < size; i += kLanes, quads += kVectorBytes) {
      const Ints biased = hn::BitCast(kInts, hn::MulAdd(load(value + i), splat(1 / step), splat(kRoundingBias)));
      const Ints placed = hn::ShiftLeftSame(hn::And(biased, hn::Set(kInts, 0xFF)), 8 * (slot % kQuad));
      store_quads(hn::Or(placed, hn::And(load_quads(quads), earlier)), quads);
    }
  }

  static void prepare(const float* query, int size, float scale, QueryState& state) {
    state.rounding = round_to_bytes(query, size, Dot::kMaxSigned, kByteZero, reinterpret_cast<std::byte*>(state.query));
    state.rounding.scale *= scale;
  }

  static float score_offset(const KeyBlock& block, int key) { return scales(block, key).value_log2[key % kPageTokens]; }

  struct Score {
    template <int kRows>
    static HWY_NOINLINE void run(const KeyBlock& block, int first, const QueryState* states, BlockScores* scores) {
      const std::byte* keys[kTileVectors];
      Ints dots[kRows][kTileVectors];
      MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) {
        const unsigned key = first + v * kLanes;
        keys[v] = block.pages[key / kPageTokens] + key % kPageTokens * kQuad;
        MYNA_UNROLL for (int r = 0; r < kRows; ++r) dots[r][v] = hn::Set(kInts, states[r].rounding.start);
      }
      const auto* queries = reinterpret_cast<const std::byte*>(states->query);
      std::ptrdiff_t i = 0;
      do {
        Ints lanes[kTileVectors];
        MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) {
          lanes[v] = load_quads(keys[v] + i * kPageTokens);
          if (v * kLanes % kPageTokens == 0) prefetch_to_l2(keys[v] + i * kPageTokens + block.ahead);
        }
        add_quads<Dot, Unsigned::lanes>(dots, lanes, queries + i, sizeof(QueryState));
      } while ((i += kQuad) < block.size);
      MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) {
        const unsigned key = first + v * kLanes;
        const PageScales& factors = scales(block, key);
        prefetch_range(reinterpret_cast<const std::byte*>(&factors) + block.ahead, sizeof factors);
        const Floats key_scale = load(&factors.key[key % kPageTokens]);
        const Floats offset = load(&factors.value_log2[key % kPageTokens]);
        MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
          const Floats score = hn::Mul(hn::ConvertTo(kFloats, dots[r][v]), key_scale);
          store(hn::MulAdd(score, splat(states[r].rounding.scale), offset), scores->rows[r] + key);
        }
      }
    }
  };

  struct WeightSeries {  // The largest code times 2^f, to a relative error of 0.0017, which rounding hides.
    static HWY_INLINE Floats at(Floats f) {
      constexpr auto kTop = static_cast<float>(Dot::kMaxUnsigned);
      return polynomial(f, kTop * 1.00044334F, kTop * 0.703450143F, kTop * 0.238428116F);
    }
  };

  static HWY_INLINE void weigh(const KeyBlock& block, int count, int row, QueryState& state, BlockScores& scores) {
    const Floats block_peak = largest_score(scores.rows[row], count);
    // The total is of the rounded weights, so that their errors mostly cancel.
    Floats total = splat(0);
    for (int first = 0; first < count; first += kTileWidth) {
      MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) {
        const unsigned key = first + v * kLanes;
        const Floats exponent = hn::Max(hn::Sub(load(scores.rows[row] + key), block_peak), splat(kLeastExponent));
        const Floats biased = hn::Add(power_of_two<WeightSeries>(exponent), splat(kRoundingBias));
        store_low_bytes(biased, scores.codes[row] + key);
        const Floats inverse = load(&scales(block, key).value_inverse[key % kPageTokens]);
        total = hn::MulAdd(hn::Sub(biased, splat(kRoundingBias)), inverse, total);
      }
    }
    const bool higher = hn::GetLane(block_peak) > state.peak;
    const float ratio = hn::GetLane(exp2(hn::Neg(hn::AbsDiff(block_peak, splat(state.peak)))));
    const float factors[2] = {ratio, 1};  // Indexed, since a branch here is unpredictable.
    state.keep = factors[!higher];
    state.admit = factors[higher];
    state.peak = std::max(state.peak, hn::GetLane(block_peak));
    store(hn::MulAdd(total, splat(state.admit), hn::Mul(load(state.total), splat(state.keep))), state.total);
  }

  template <int kVectors>
  struct Mix {
    template <int kRows>
    static HWY_NOINLINE void run(const KeyBlock& block, int count, int first, const BlockScores* scores,
                                 QueryState* states) {
      Ints dots[kRows][kVectors];
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) dots[r][v] = hn::Zero(kInts);
      }
      const std::ptrdiff_t size = block.size;
      std::size_t key = 0;
      do {
        const std::byte* line =
            block.pages[key / kPageTokens] + (kPageTokens + key % kPageTokens) * size + first * kQuad;
        prefetch_range(line + block.ahead, kVectors * kVectorBytes);
        add_quads<Dot, Unsigned::rows>(dots, line, scores->codes[0] + key, kBlockKeys);
      } while ((key += kQuad) < static_cast<std::size_t>(count));
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        const Floats keep = splat(states[r].keep);
        const Floats admit = splat(states[r].admit);
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
          float* sum = states[r].sums + first + v * kLanes;
          store(hn::MulAdd(hn::ConvertTo(kFloats, dots[r][v]), admit, hn::Mul(load(sum), keep)), sum);
        }
      }
    }
  };
};

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
