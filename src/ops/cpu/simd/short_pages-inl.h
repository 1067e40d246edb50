// Attention on k12v8 pages. Both products are in 16-bit integers, at twice the rate of floats on x86.
//
// A key is cut into four quarters, and three words of 16 bits hold one channel of each. The first three channels are
// those words as they stand. The fourth is made of the words' lowest 4 bits, which to the other three are just part of
// their rounding error. So each channel has 12 bits of precision, and only a quarter of them need unpacking.
#if defined(MYNA_SHORT_PAGES_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_SHORT_PAGES_INL_H
#undef MYNA_SHORT_PAGES_INL_H
#else
#define MYNA_SHORT_PAGES_INL_H
#endif

#include "ops/cpu/simd/pages-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

template <class Dot>
struct ShortPages : IntegerPages {
  static constexpr int kRows = Dot::kRows;
  static constexpr float kUnitWeight = 32000;
  static constexpr int kLineBytes = kQuad * kPageTokens;  // Two words of each token.

  // The Euclidean lengths of a key's and a query's codes. Their product fits 31 bits, so no score can overflow.
  static constexpr float kKeyLength = 131000;
  static constexpr float kQueryLength = 16000;

  static HWY_INLINE float length_of(const float* values, int size) {
    Floats squares = splat(1e-30F);
    for (int i = 0; i < size; i += kLanes) squares = hn::MulAdd(load(values + i), load(values + i), squares);
    return std::sqrt(hn::ReduceSum(kFloats, squares));
  }

  template <class Vector>
  static HWY_INLINE Vector fourth_channel(Vector first, Vector second, Vector third) {
    return hn::ShiftLeft<4>(hn::Xor(hn::ShiftLeft<4>(hn::Xor(hn::ShiftLeft<4>(first), second)), third));
  }

  // The nearest integer to `value` that ends in the lowest 4 bits of `bits`.
  static HWY_INLINE Ints nearest_ending_in(Floats value, Ints bits) {
    const Ints ending = hn::And(bits, hn::Set(kInts, 15));
    const Floats sixteens = hn::Mul(hn::Sub(value, hn::ConvertTo(kFloats, ending)), splat(1.0F / 16));
    return hn::Or(hn::ShiftLeft<4>(hn::NearestInt(sixteens)), ending);
  }

  static HWY_INLINE void store_words(Ints words, std::byte* to) {
    const hn::Rebind<std::int16_t, IntTag> shorts;
    hn::StoreU(hn::DemoteTo(shorts, words), shorts, reinterpret_cast<std::int16_t*>(to));
  }

  // The lower bytes of a quad's two words are its first two tokens, and the upper bytes its last two.
  static int place_of(int slot) { return slot % 2 * 2 + slot / 2 % 2; }

  static void write(const float* key, const float* value, const HeadPages& head, std::byte* page, int slot) {
    constexpr float kLargestCode = 32750;
    const int size = head.size;
    const float step =
        std::max(largest_magnitude(key, size) * (1 / kLargestCode), length_of(key, size) * (1 / kKeyLength));
    const int quarter = size / 4;
    HWY_ALIGN std::byte words[3][sizeof(std::int16_t) * CacheShape::kMaxHeadSize / 4];
    for (int i = 0; i < quarter; i += kLanes) {
      Floats scaled[4];
      MYNA_UNROLL for (int part = 0; part < 4; ++part) scaled[part] =
          hn::Mul(load(key + part * quarter + i, quarter - i), splat(1 / step));
      // This solves `fourth_channel` for the words' endings, from the lowest bits up.
      const Ints zero = hn::Zero(kInts);
      const Ints fourth = nearest_ending_in(scaled[3], zero);
      const Ints third = nearest_ending_in(scaled[2], hn::ShiftRight<4>(fourth));
      const Ints second =
          nearest_ending_in(scaled[1], hn::ShiftRight<8>(hn::Xor(fourth, fourth_channel(zero, zero, third))));
      const Ints first =
          nearest_ending_in(scaled[0], hn::ShiftRight<12>(hn::Xor(fourth, fourth_channel(zero, second, third))));
      store_words(first, words[0] + i * sizeof(std::int16_t));
      store_words(second, words[1] + i * sizeof(std::int16_t));
      store_words(third, words[2] + i * sizeof(std::int16_t));
    }
    std::byte* line = page + slot * kQuad;
    for (int i = 0; i < quarter; i += 2) {
      for (int word = 0; word < 3; ++word, line += kLineBytes)
        std::memcpy(line, words[word] + i * sizeof(std::int16_t), kQuad);
    }
    write_value(value, head.value_size, slot, place_of(slot), page + head.key_bytes, step);
  }

  static void read(const HeadPages& head, const std::byte* page, int slot, float* key, float* value) {
    const float step = read_value(page + head.key_bytes, head.value_size, slot, place_of(slot), value);
    const int quarter = head.size / 4;
    HWY_ALIGN std::int16_t words[3][CacheShape::kMaxHeadSize / 4] = {};
    const std::byte* line = page + slot * kQuad;
    for (int i = 0; i < quarter; i += 2) {
      for (int word = 0; word < 3; ++word, line += kLineBytes) std::memcpy(words[word] + i, line, kQuad);
    }
    const hn::Rebind<std::int16_t, IntTag> shorts;
    for (int i = 0; i < quarter; i += kLanes) {
      hn::Vec<decltype(shorts)> parts[4];
      MYNA_UNROLL for (int word = 0; word < 3; ++word) parts[word] = hn::LoadU(shorts, words[word] + i);
      parts[3] = fourth_channel(parts[0], parts[1], parts[2]);
      MYNA_UNROLL for (int part = 0; part < 4; ++part) {
        const Floats codes = hn::ConvertTo(kFloats, hn::PromoteTo(kInts, parts[part]));
        store(hn::Mul(codes, splat(step)), key + part * quarter + i, quarter - i);
      }
    }
  }

  static void prepare(const float* query, int size, float scale, QueryState& state) {
    const float step = length_of(query, size) * (1 / kQueryLength);
    for (int i = 0; i < size; i += kLanes)
      store_words(hn::NearestInt(hn::Mul(load(query + i), splat(1 / step))), state.query + i * sizeof(std::int16_t));
    state.step = scale * step;
  }

  // Adds a pair of each row times the pairs of consecutive lanes.
  template <int kRows, int kVectors>
  static HWY_INLINE void add_pairs(Ints (&dots)[kRows][kVectors], const Ints (&lanes)[kVectors], const std::byte* rows,
                                   std::size_t stride) {
    MYNA_UNROLL for (int r = 0; r < kRows; ++r) {
      const Ints pair = splat_quad(rows + r * stride);
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) dots[r][v] = Dot::add_shorts(dots[r][v], lanes[v], pair);
    }
  }

  static HWY_INLINE auto load_words(const std::byte* from) { return hn::BitCast(kShorts, load_quads(from)); }

  struct Score {
    template <int kRows>
    static HWY_NOINLINE void run(const KeyBlock& block, int first, const QueryState* states, BlockScores* scores) {
      const std::byte* keys[kTileVectors];
      find_keys(block, first, keys);
      Ints dots[kRows][kTileVectors];
      clear(dots);
      const std::ptrdiff_t quarter = block.size / 4 * std::ptrdiff_t{sizeof(std::int16_t)};
      const std::byte* queries = states->query;
      std::ptrdiff_t offset = 0;
      do {
        Ints lanes[kTileVectors];
        MYNA_UNROLL for (int v = 0; v < kTileVectors; ++v) {
          const std::byte* line = keys[v] + offset;
          lanes[v] = hn::BitCast(kInts, fourth_channel(load_words(line), load_words(line + kLineBytes),
                                                       load_words(line + 2 * kLineBytes)));
        }
        add_pairs(dots, lanes, queries + 3 * quarter, sizeof(QueryState));
        asm volatile("" ::: "memory");  // There are no registers to spare, so the words must be loaded again.
        MYNA_UNROLL for (int word = 0; word < 3; ++word, offset += kLineBytes) {
          load_keys(block, keys, offset, lanes);
          add_pairs(dots, lanes, queries + word * quarter, sizeof(QueryState));
        }
      } while ((queries += kQuad) != states->query + quarter);
      store_scores(block, first, dots, states, scores);
    }
  };

  struct WeightSeries {  // 2^f times nearly the largest code, to a relative error of 0.0001.
    static HWY_INLINE Floats at(Floats f) {
      return polynomial(f, kUnitWeight * 0.99992807F, kUnitWeight * 0.69326099F, kUnitWeight * 0.24261112F,
                        kUnitWeight * 0.05517162F);
    }
  };

  // The total is of the exact weights. A token with a tiny value, such as an attention sink, has few bits in its code.
  static HWY_INLINE Floats weigh(const KeyBlock& block, int count, Floats peak, int row, BlockScores& scores) {
    Floats total = splat(0);
    for (int first = 0; first < count; first += 2 * kLanes) {
      Floats biased[2];
      MYNA_UNROLL for (int v = 0; v < 2; ++v) {
        const unsigned key = first + v * kLanes;
        const Floats weights = weight_of<WeightSeries>(scores.rows[row] + key, peak);
        biased[v] = hn::Add(weights, splat(kRoundingBias));
        total = add_to_total(block, key, weights, total);
      }
      store_quads(hn::BitCast(kInts, low_shorts(biased[0], biased[1])),
                  scores.codes[row] + first * sizeof(std::int16_t));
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
        const std::byte* weights = scores->codes[0] + key * sizeof(std::int16_t);
        prefetch_range(line + block.ahead, kVectors * kVectorBytes);
        Ints values[kVectors];
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) values[v] =
            hn::BitCast(kInts, hn::ShiftRight<8>(hn::ShiftLeft<8>(load_words(line + v * kVectorBytes))));
        add_pairs(dots, values, weights, sizeof scores->codes[0]);
        asm volatile("" ::: "memory");
        MYNA_UNROLL for (int v = 0; v < kVectors; ++v) values[v] =
            hn::BitCast(kInts, hn::ShiftRight<8>(load_words(line + v * kVectorBytes)));
        add_pairs(dots, values, weights + kQuad, sizeof scores->codes[0]);
      } while ((key += kQuad) < static_cast<std::size_t>(count));
      add_blocks(dots, first, states);
    }
  };
};

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
