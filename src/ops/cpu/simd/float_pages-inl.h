// Attention on pages of F32 or F16.
#if defined(MYNA_FLOAT_PAGES_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_FLOAT_PAGES_INL_H
#undef MYNA_FLOAT_PAGES_INL_H
#else
#define MYNA_FLOAT_PAGES_INL_H
#endif

#include "ops/cpu/simd/pages-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

template <class T>
struct FloatPages {
  static constexpr int kRows = kTileRows;
  static constexpr float kUnitWeight = 1;  // What `weigh` gives a key at the peak.

  static void write(const float* key, const float* value, const HeadPages& head, std::byte* page, int slot) {
    HWY_ALIGN std::byte narrow[kVectorBytes];
    for (int i = 0; i < head.size; i += kLanes) {
      store_floats_as<T>(load(key + i), narrow);
      for (int lane = 0; lane < kLanes; ++lane) {
        std::memcpy(page + ((i + lane) * kPageTokens + slot) * sizeof(T), narrow + lane * sizeof(T), sizeof(T));
      }
    }
    std::byte* values = page + head.key_bytes + slot * head.value_size * sizeof(T);
    for (int i = 0; i < head.value_size; i += kLanes) store_floats_as<T>(load(value + i), values + i * sizeof(T));
  }

  static void read(const HeadPages& head, const std::byte* page, int slot, float* key, float* value) {
    HWY_ALIGN std::byte narrow[kVectorBytes];
    for (int i = 0; i < head.size; i += kLanes) {
      for (int lane = 0; lane < kLanes; ++lane) {
        std::memcpy(narrow + lane * sizeof(T), page + ((i + lane) * kPageTokens + slot) * sizeof(T), sizeof(T));
      }
      store(load_as_floats<T>(narrow), key + i);
    }
    const std::byte* values = page + head.key_bytes + slot * head.value_size * sizeof(T);
    for (int i = 0; i < head.value_size; i += kLanes) store(load_as_floats<T>(values + i * sizeof(T)), value + i);
  }

  static void prepare(const float* query, int size, float scale, QueryState& state) {
    state.step = 1;
    for (int i = 0; i < size; i += kLanes)
      store(hn::Mul(load(query + i), splat(scale)), reinterpret_cast<float*>(state.query) + i);
  }

  static HWY_INLINE Floats score_offsets(const KeyBlock& /*block*/, unsigned /*key*/) { return splat(0); }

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
          const Floats query = splat_float(states[r].query + i * sizeof(float));
          MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) sums[r][v] = hn::MulAdd(channel[v], query, sums[r][v]);
        }
      }
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) store(sums[r][v], scores->rows[r] + first + v * kLanes);
      }
    }
  };

  // Turns a row's scores into weights relative to `peak`, and returns their sums by lane.
  static HWY_INLINE Floats weigh(const KeyBlock& /*block*/, int count, Floats peak, int row, BlockScores& scores) {
    float* weights = scores.rows[row];
    Floats total = splat(0);
    for (int i = 0; i < count; i += kLanes) {
      const Floats exponent = hn::Sub(load(weights + i), peak);
      const Floats weight = exp2(exponent);
      store(weight, weights + i);
      total = hn::Add(total, add_damage(weight, exponent));
    }
    return total;
  }

  // Adds the weighted values of `count` keys to kVectors vectors of channels from `first`.
  template <int kVectors>
  struct Mix {
    template <int kRows>
    static HWY_NOINLINE void run(const KeyBlock& block, int count, int first, const BlockScores* scores,
                                 QueryState* states) {
      Floats sums[kRows][kVectors];
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) { MYNA_UNROLL for (Floats& sum : sums[r]) sum = splat(0); }
      const std::size_t token_bytes = block.value_size * sizeof(T);
      for (int key = 0; key < count;) {
        const std::byte* token = block.pages[key / kPageTokens] + block.to_values + first * sizeof(T);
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
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) states[r].add_block(first + v * kLanes, sums[r][v]);
      }
    }
  };
};

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
