#include <array>
#include <cmath>
#include <numeric>

#include "ops/cached_sequences.h"
#include "ops/every_target.h"

namespace myna::test {
namespace {

class AttentionVariants : public EveryTarget {
 protected:
  static constexpr int kVariants = 8;

  // Each option alone, and then several together.
  AttentionOptions variant(int index, int heads) {
    const Tensor sinks = random_tensor(1, heads, 3);
    const Tensor bias = random_tensor(heads, 2 * pick(0, 20) + 1);
    switch (index) {
      case 0: return {.mask = Mask::causal, .sinks = sinks};
      case 1: return {.mask = Mask::causal, .soft_cap = 1.5F};
      case 2: return {.mask = Mask::chunked, .window = pick(5, 70)};
      case 3: return {.mask = Mask::causal, .distance_bias = bias};
      case 4:
        return {.mask = Mask::causal,
                .window = pick(1, 60),
                .scale = 0.1F,
                .soft_cap = 4,
                .sinks = sinks,
                .distance_bias = bias};
      case 5: return {.window = pick(1, 40)};
      case 6: return {.distance_bias = bias};
      default: return {.window = pick(20, 70), .distance_bias = bias};
    }
  }

  // A cap magnifies the error of its tanh.
  static double tolerance(CacheType type) { return std::max(1e-5, cache_tolerance(type)); }

  void write_random(CachedSequences& cache, CachedSequences::Rows rows) {
    const Tensor keys = random_tensor(rows.count, cache.layer().shape.width());
    const Tensor values = random_tensor(rows.count, cache.layer().shape.value_width());
    ops->write_cache(keys, values, cache.layer(), cache.extend({rows}));
  }
};

// A GPU has one kernel for few rows and one for many, and the CPU has another for floats that are not masked.
TEST_P(AttentionVariants, MatchWithoutACache) {
  for (int index = 0; index < kVariants; ++index) {
    for (int round = 0; const CacheType type : kCacheTypes) {
      const bool is_long = (index + round++ / 2) % 2 == 0 || (index >= 5 && type == CacheType::f32);
      const std::array lengths{pick(2, 20), is_long ? pick(135, 170) : pick(40, 90), 1};
      const int rows = std::reduce(lengths.begin(), lengths.end());
      const int size = 16 * pick(1, 2);
      const int key_heads = index >= 5 ? 2 : 1;
      const auto attend = [&] {
        const UncachedForm form{size, type, variant(index, 2)};
        const Tensor queries = random_tensor(rows, 2 * size);
        const auto [keys, values] = random_tensor(rows, 2 * key_heads * size).split_columns<2>();
        return ops->attention(queries, keys, values, lengths, form);
      };
      EXPECT_LT(error_of(attend), tolerance(type)) << "variant " << index << ", type " << static_cast<int>(type);
    }
  }
}

TEST_P(AttentionVariants, AnEncodersSequenceIgnoresItsBatch) {
  for (int index = 5; index < kVariants; ++index) {
    const UncachedForm form{.head_size = 16, .options = variant(index, 2)};
    const std::array lengths{7, 90, 1, 20};
    const Tensor qkv = random_tensor(118, 3 * 32);
    const auto attend = [&](Tensor rows, std::span<const int> some) {
      const auto [q, k, v] = rows.split_columns<3>();
      return ops->attention(q, k, v, some, form);
    };
    const Tensor batch = attend(qkv, lengths);
    for (int first = 0; const int length : lengths) {
      EXPECT_EQ(values(attend(qkv.slice_rows(first, length), {&length, 1})), values(batch.slice_rows(first, length)));
      first += length;
    }
  }
}

// Threads share the blocks of a lone row's keys, and take whole sequences of a batch.
TEST_P(AttentionVariants, CachedRowsMatchAndKeepTheirBitsInAnyBatch) {
  const std::vector<CachedSequences::Rows> batch{{0, 1}, {1, 4}, {2, 2}};
  constexpr std::array kCached{270, 126, 0};
  for (int round = 0; round < 5 * 4; ++round) {
    SCOPED_TRACE(round);
    const CacheType type = kCacheTypes[round % 4];
    const int heads = round % 3 == 0 ? 2 : 1;
    const int query_heads = heads * pick(1, 3);
    const int size = 16 * pick(1, 3), value_size = 16 * pick(1, size / 16);
    const auto steps = [&] {
      const AttentionOptions options = variant(round / 4, query_heads);
      const Tensor angles = random_tensor(7, size / 2, 0.7F);
      const Tensor qkv = random_tensor(7, (query_heads + heads) * size + heads * value_size);
      CachedSequences cache(*ops, type, heads, size, 280, value_size);
      for (const int sequence : {0, 1}) write_random(cache, {sequence, kCached[sequence]});
      const auto attend = [&](int first, int count, const PagedBatch& paged) {
        const Tensor copy = strided(values(qkv.slice_rows(first, count)), qkv.columns);
        return ops->self_attention(copy, {angles.slice_rows(first, count)}, cache.layer(), paged, options);
      };
      const Tensor together = attend(0, 7, cache.extend(batch));
      for (int row = 0; const auto [sequence, count] : batch) {
        cache.drop_last({sequence, count});
        for (int i = 0; i < count; ++i, ++row)
          EXPECT_EQ(values(attend(row, 1, cache.extend({{sequence, 1}}))), values(together.slice_rows(row, 1))) << row;
      }
      return together;
    };
    EXPECT_LT(error_of(steps), tolerance(type));
  }
}

// In DeepSeek's latent attention all heads share one key, and the value is the start of that key.
TEST_P(AttentionVariants, ManyHeadsShareOneLongKey) {
  struct Shape {
    int heads, size, value_size, cached, rows;
  };
  for (const CacheType type : kCacheTypes) {
    for (const Shape shape : {Shape{16, 576, 512, 130, 1},
                              {128, 576, 512, 5, 1},
                              {20, 320, 256, 14, 3},
                              {2, 512, 512, 20, 2},
                              {1, 272, 32, 0, 130}}) {
      const auto attend = [&] {
        const int length = shape.cached + shape.rows;
        CachedSequences cache(*ops, type, 1, shape.size, length, shape.value_size);
        const Tensor keys = random_tensor(length, shape.size);
        ops->write_cache(keys, keys.slice_columns(0, shape.value_size), cache.layer(), cache.extend({{0, length}}));
        const Tensor queries = random_tensor(shape.rows, shape.heads * shape.size);
        const Tensor all = ops->attention(queries, cache.layer(), cache.listed({{0, shape.rows}}), {Mask::causal});
        if (shape.rows > 1 && shape.rows == independent_rows(shape.rows)) {
          const Tensor last = ops->attention(queries.slice_rows(shape.rows - 1, 1), cache.layer(),
                                             cache.listed({{0, 1}}), {Mask::causal});
          EXPECT_EQ(values(last), values(all.slice_rows(shape.rows - 1, 1)));
        }
        return all;
      };
      EXPECT_LT(error_of(attend), tolerance(type)) << shape.heads << " heads, type " << static_cast<int>(type);
    }
  }
}

// A GPU has a kernel of its own for such heads. The longest sequence has more blocks of keys than that has splits, and
// its rows' windows start on both sides of a block's edge.
TEST_P(AttentionVariants, WideHeadsTakeEveryOptionAndMayForgetWholeBlocks) {
  for (int index = 0; index < kVariants; ++index) {
    SCOPED_TRACE(index);
    const CacheType type = kCacheTypes[(index + 1) % 3];
    const bool is_long = index == 0;
    const int heads = 1 + index % 2, query_heads = is_long ? 33 : 3 * heads;
    const int size = index == 2 ? 576 : 272, value_size = index == 2 ? 576 : 80;
    const int length = is_long ? 1400 : 258;
    const auto attend = [&] {
      AttentionOptions options = variant(index, query_heads);
      if (is_long) options.window = length - 129;
      CachedSequences cache(*ops, type, heads, size, length, value_size);
      write_random(cache, {0, length});
      write_random(cache, {1, 20});
      const int others = index == 1 ? 19 : 1;
      const Tensor queries = random_tensor(others + 3, query_heads * size);
      const Tensor all = ops->attention(queries, cache.layer(), cache.listed({{1, others}, {0, 3}}), options);
      const bool forgets = options.window > 0 && options.mask != Mask::chunked;
      const Tensor last = ops->attention(queries.slice_rows(queries.rows - 1, 1), cache.layer(),
                                         cache.listed({{0, 1}}, forgets ? 128 : 0), options);
      EXPECT_EQ(values(last), values(all.slice_rows(queries.rows - 1, 1)));
      return all;
    };
    EXPECT_LT(error_of(attend), tolerance(type));
  }
}

// Zero queries give each of the three keys a weight of 1, beside the sink's exp(sink).
TEST_P(AttentionVariants, ASinkTakesItsShareHoweverLargeItIs) {
  for (const CacheType type : kCacheTypes) {
    const Tensor sinks = ops->upload(std::array{-500.0F, std::log(9.0F), 500.0F}, 3);
    const Tensor ones = ops->upload(std::vector(3 * 16, 1.0F), 16);
    const Buffer queries = ops->zeros(3, 3 * 16);
    const auto out = values(ops->attention(queries, ones, ones, std::array{3}, {16, type, {.sinks = sinks}}));
    EXPECT_THAT((std::array{out[0], out[16], out[32]}),
                testing::Pointwise(testing::FloatNear(2e-3F), {1.0F, 0.25F, 0.0F}));
  }
}

TEST_P(AttentionVariants, UnmaskedQueriesMayOutnumberTheKeys) {
  for (const int rows : {9, 140}) {
    CachedSequences cache(*ops, CacheType::f16, 1, 16, 3);
    write_random(cache, {0, 3});
    const Tensor queries = ops->temporary(rows, 16);
    ops->copy(random_tensor(1, 16).repeated(rows), queries);
    const Tensor out = ops->attention(queries, cache.layer(), cache.listed({{0, rows}}));
    EXPECT_EQ(values(out.slice_rows(0, 1)), values(out.slice_rows(rows - 1, 1)));
  }
}

TEST_P(AttentionVariants, TheCacheReadsBackWhatWasWritten) {
  for (const CacheType type : kCacheTypes) {
    for (const auto& [size, value_size] : {std::pair(16, 16), {80, 48}, {576, 512}}) {
      SCOPED_TRACE(fmt::format("type {}, size {}", static_cast<int>(type), size));
      CachedSequences cache(*ops, type, 2, size, 37, value_size);
      const Tensor keys = random_tensor(37, 2 * size), written = random_tensor(37, 2 * value_size);
      const PagedBatch batch = cache.extend({{1, 37}});
      ops->write_cache(keys, written, cache.layer(), batch);
      const Tensor read_keys = random_tensor(35, keys.columns), read_values = random_tensor(35, written.columns);
      ops->read_cache(cache.layer(), batch.pages, read_keys, read_values);
      const double bound = type == CacheType::f32 ? 0 : type == CacheType::f16 ? 5e-4 : 0.01;
      EXPECT_LE(error(read_keys, keys.slice_rows(0, 35)), type == CacheType::k12v8 ? 2e-3 : bound);
      EXPECT_LE(error(read_values, written.slice_rows(0, 35)), bound);
    }
  }
}

TEST_ON_EVERY_TARGET(AttentionVariants);

}  // namespace
}  // namespace myna::test
