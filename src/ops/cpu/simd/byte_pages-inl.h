// Attention on int8 pages. Queries are rounded to bytes, and so are weights, with a scale for each block of keys.
#if defined(MYNA_BYTE_PAGES_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_BYTE_PAGES_INL_H
#undef MYNA_BYTE_PAGES_INL_H
#else
#define MYNA_BYTE_PAGES_INL_H
#endif

#include "ops/cpu/simd/pages-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

template <class Dot>
struct BytePages : IntegerPages {
  static constexpr int kRows = Dot::kRows;
  static constexpr float kUnitWeight = Dot::kMaxUnsigned;

  static void write(const float* key, const float* value, const HeadPages& head, std::byte* page, int slot) {
    const int size = head.size;
    HWY_ALIGN std::byte codes[CacheShape::kMaxHeadSize];
    const float step = largest_magnitude(key, size) * (1 / kMaxCode);
    round_to_bytes(key, size, 1 / step, codes);
    for (int i = 0; i < size; i += kQuad) {
      std::uint32_t quad = 0;
      std::memcpy(&quad, codes + i, kQuad);
      quad ^= kByteZero * 0x01010101U;
      std::memcpy(page + i * kPageTokens + slot * kQuad, &quad, kQuad);
    }
    write_value(value, head.value_size, slot, slot % kQuad, page + head.key_bytes, step);
  }

  static void read(const HeadPages& head, const std::byte* page, int slot, float* key, float* value) {
    const float step = read_value(page + head.key_bytes, head.value_size, slot, slot % kQuad, value);
    for (int i = 0; i < head.size; i += kQuad) {
      const std::byte* quad = page + i * kPageTokens + slot * kQuad;
      for (int j = 0; j < kQuad; ++j)
        key[i + j] = step * static_cast<float>(static_cast<std::int8_t>(quad[j] ^ std::byte{kByteZero}));
    }
  }

  // A query is one group of a row, and the keys are its weights.
  static void prepare(const float* query, int size, float scale, QueryState& state) {
    const ByteRounding rounding({.group = size, .bits = 8, .zero = kByteZero}, Dot::kSumsInHalves);
    state.step = scale * round_group(query, rounding, state.query);
  }

  struct Score {
    template <int kRows>
    static HWY_NOINLINE void run(const KeyBlock& block, int first, const QueryState* states, BlockScores* scores) {
      const std::byte* keys[kTileVectors];
      find_keys(block, first, keys);
      const std::byte* queries = states->query + sizeof(RowGroup);
      const std::ptrdiff_t end = block.size * kPageTokens;
      std::ptrdiff_t offset = 0;
      Ints dots[kRows][kTileVectors];
      if constexpr (Dot::kSumsInHalves) {
        clear(dots);
        do {
          Ints run[kRows][kTileVectors];
          start_run(queries, run);
          MYNA_UNROLL for (int i = 0; i < ByteRounding::kStep; i += kQuad)
              extend_run(block, keys, offset, queries, run);
          MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
            MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) dots[r][v] =
                hn::Add(dots[r][v], Dot::end_run(run[r][v]));
          }
        } while (offset < end);
      } else {
        start_run(queries, dots);
        do {
          extend_run(block, keys, offset, queries, dots);
        } while (offset < end);
      }
      store_scores(block, first, dots, states, scores);
    }

    template <int kRows>
    static HWY_INLINE void start_run(const std::byte*& queries, Ints (&run)[kRows][kTileVectors]) {
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        MYNA_UNROLL for (Ints& dot : run[r]) dot = splat_quad(queries + r * sizeof(QueryState));
      }
      queries += sizeof(std::int32_t);
    }

    template <int kRows>
    static HWY_INLINE void extend_run(const KeyBlock& block, const std::byte* const (&keys)[kTileVectors],
                                      std::ptrdiff_t& offset, const std::byte*& queries,
                                      Ints (&run)[kRows][kTileVectors]) {
      Ints lanes[kTileVectors];
      load_keys(block, keys, offset, lanes);
      MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
        const Ints quad = splat_quad(queries + r * sizeof(QueryState));
        MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) run[r][v] = Dot::extend_run(run[r][v], lanes[v], quad);
      }
      offset += kQuad * kPageTokens;
      queries += kQuad;
    }
  };

  struct WeightSeries {  // The largest code times 2^f, to a relative error of 0.0017, which rounding hides.
    static HWY_INLINE Floats at(Floats f) {
      return polynomial(f, kUnitWeight * 1.00044334F, kUnitWeight * 0.703450143F, kUnitWeight * 0.238428116F);
    }
  };

  // The total is of the rounded weights, so that their errors mostly cancel.
  static HWY_INLINE Floats weigh(const KeyBlock& block, int count, Floats peak, int row, BlockScores& scores) {
    Floats total = splat(0);
    for (int first = 0; first < count; first += kTileWidth) {
      Floats biased[kTileVectors];
      MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) {
        const unsigned key = first + v * kLanes;
        biased[v] = hn::Add(weight_of<WeightSeries>(scores.rows[row] + key, peak), splat(kRoundingBias));
        total = add_to_total(block, key, hn::Sub(biased[v], splat(kRoundingBias)), total);
      }
      auto* to = reinterpret_cast<std::uint8_t*>(scores.codes[row] + first);
      const auto shorts = low_shorts(biased[0], biased[1]);
      if constexpr (kTileVectors == 2) {
        const hn::Half<decltype(kUnsignedBytes)> half;
        hn::StoreU(hn::DemoteTo(half, shorts), half, to);
      } else {
        const auto later = low_shorts(biased[kTileVectors - 2], biased[kTileVectors - 1]);
        hn::StoreU(hn::OrderedDemote2To(kUnsignedBytes, shorts, later), kUnsignedBytes, to);
      }
    }
    return total;
  }

  template <int kVectors>
  struct Mix {
    template <int kRows>
    static HWY_NOINLINE void run(const KeyBlock& block, int count, int first, const BlockScores* scores,
                                 QueryState* states) {
      Ints dots[kRows][kVectors];
      clear(dots);
      std::size_t key = 0;
      do {
        const std::byte* line = block.value_quads(key, first);
        prefetch_range(line + block.ahead, kVectors * kVectorBytes);
        Ints values[kVectors];
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) values[v] = load_quads(line + v * kVectorBytes);
        MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
          const Ints weights = splat_quad(scores->codes[r] + key);
          MYNA_UNROLL for (int v = 0; v < kVectors; ++v) dots[r][v] = Dot::add(dots[r][v], weights, values[v]);
        }
      } while ((key += kQuad) < static_cast<std::size_t>(count));
      add_blocks(dots, first, states);
    }
  };
};

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
