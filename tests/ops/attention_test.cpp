#include <array>
#include <limits>
#include <numeric>

#include "ops/cached_sequences.h"
#include "ops/every_target.h"

namespace myna::test {
namespace {

class Attention : public EveryTarget {
 protected:
  void write_random(CachedSequences& cache, CachedSequences::Rows rows) {
    const int width = cache.layer().shape.width();
    const Tensor keys = random_tensor(rows.count, width);
    const Tensor values = random_tensor(rows.count, width);
    ops->write_cache(keys, values, cache.layer(), cache.extend({rows}));
  }
};

TEST_P(Attention, MatchesAtAnyShape) {
  for (int round = 0; round < 36; ++round) {
    const UncachedForm form{
        .head_size = 16 * pick(1, round == 0 ? 16 : 6),
        .type = kCacheTypes[round % 4],
        .options = {round / 4 % 3 == 0 ? Mask::none : Mask::causal, round / 4 % 3 == 2 ? pick(1, 150) : 0}};
    // A GPU has one kernel for few rows and one for many.
    const std::array lengths{pick(1, 20), round / 12 % 2 == round % 2 ? pick(130, 220) : pick(30, 100), 1};
    const int rows = lengths[0] + lengths[1] + lengths[2];
    const int width = form.head_size * pick(1, 2);
    const int sharing = pick(1, 2);
    const auto attention = [&] {
      return ops->attention(random_tensor(rows, width * sharing), random_tensor(rows, width),
                            random_tensor(rows, width), lengths, form);
    };
    EXPECT_LT(error_of(attention), cache_tolerance(form.type)) << "round " << round;
  }
}

// An embedder's case, for which the CPU has a kernel that writes no pages.
TEST_P(Attention, UnmaskedFloatsMatchAndIgnoreTheirBatch) {
  for (const int size : {16, 32, 48, 64, 80, 256}) {
    SCOPED_TRACE(size);
    const UncachedForm form{.head_size = size, .options = {.scale = size == 32 ? 0.5F : 0}};
    const std::array lengths{pick(2, 16), 1, pick(17, 48), 64, pick(65, 150)};
    const int rows = std::reduce(lengths.begin(), lengths.end());
    const int columns = 3 * size * pick(1, 3);
    const auto attend = [&](Tensor qkv, std::span<const int> some) {
      const auto [q, k, v] = qkv.split_columns<3>();
      return ops->attention(q, k, v, some, form);
    };
    EXPECT_LT(error_of([&] { return attend(random_tensor(rows, columns), lengths); }), cache_tolerance(form.type));

    const Tensor qkv = random_tensor(rows, columns);
    const Tensor batch = attend(qkv, lengths);
    for (int first = 0; const int length : lengths) {
      const Tensor alone = attend(qkv.slice_rows(first, length), {&length, 1});
      EXPECT_LE(error(alone, batch.slice_rows(first, length)), on_gpu() ? cache_tolerance(form.type) : 0);
      first += length;
    }
  }
}

TEST_P(Attention, RotatingAndWritingGivesTheBitsOfItsParts) {
  for (int round = 0; round < 12; ++round) {
    const int size = 16 * pick(1, 8);
    const int heads = pick(1, 3);
    const int width = heads * size;
    const int query_width = width * pick(1, 2);
    const int rows = round % 5 < 3 ? 1 : pick(2, 20);  // A GPU needs only one kernel for one row.
    const Norm query_norm{.scale = random_vector(size), .centered = false};
    const Norm key_norm{.scale = random_vector(size), .centered = false};
    HeadRotation rotation{round % 2 == 0 ? random_tensor(rows, size / pick(1, 2)) : Tensor()};
    if (round % 4 < 2) rotation = {rotation.angles, &query_norm, &key_norm};
    const std::vector<float> qkv = random_floats(random, rows * (query_width + 2 * width));

    CachedSequence apart(*ops, kCacheTypes[round / 3], heads, size);
    Tensor x = strided(qkv, query_width + 2 * width);
    ops->rotate_heads(x.slice_columns(0, query_width), size, rotation.angles, rotation.query_norm);
    ops->rotate_heads(x.slice_columns(query_width, width), size, rotation.angles, rotation.key_norm);
    const Tensor expected = apart.append(x.slice_columns(0, query_width), x.slice_columns(query_width, width),
                                         x.slice_columns(query_width + width, width), {});

    CachedSequence fused(*ops, kCacheTypes[round / 3], heads, size);
    x = strided(qkv, x.columns);
    const PagedBatch batch = fused.extend(rows);
    EXPECT_EQ(values(ops->self_attention(x, rotation, fused.layer(), batch, {})), values(expected)) << round;
  }
}

TEST_P(Attention, ADecodingStepMatchesAtAnyShape) {
  constexpr std::array kSharing{1, 2, 3, 4, 5, 7, 8, 9, 12, 17, 6};
  for (int round = 0; round < 16; ++round) {
    const CacheType type = kCacheTypes[(round + round / 4) % 4];
    const int size = 16 * (round + 1);
    const int heads = round % 4 == 0 ? 2 : 1;
    const int columns = (kSharing[round % kSharing.size()] + 2) * heads * size;
    const auto steps = [&] {
      const Norm query_norm{.scale = random_vector(size), .centered = false};
      const Norm key_norm{.scale = random_vector(size), .shift = random_vector(size)};
      const Rotary rotary{random_vector(pick(1, size / 2))};
      const HeadRotation rotation{
          round % 5 == 4 ? Tensor() : ops->rotary_angles(rotary, ops->upload_table(std::array{3, 40, 500})),
          round % 2 == 0 ? &query_norm : nullptr, round % 4 < 2 ? &key_norm : nullptr};
      const AttentionOptions options{Mask::causal, round % 2 * pick(1, 140), round % 4 == 3 ? 0.05F : 0};
      CachedSequences cache(*ops, type, heads, size, 150);
      write_random(cache, {0, pick(14, 16)});
      write_random(cache, {2, pick(126, 129)});

      // The second step reads what the first has written.
      const auto step = [&] {
        const PagedBatch batch = cache.extend({{0, 1}, {1, 1}, {2, 1}});
        return ops->self_attention(random_tensor(3, columns), rotation, cache.layer(), batch, options);
      };
      step();
      return step();
    };
    EXPECT_LT(error_of(steps), cache_tolerance(type)) << "round " << round;
  }
}

TEST_P(Attention, ARowKeepsItsBitsInAnyBatch) {
  const std::vector<CachedSequences::Rows> batch{{0, 1}, {1, 5}, {2, 1}, {3, 3}, {4, 1}};
  constexpr std::array kCached{300, 125, 15, 254, 2};
  for (int round = 0; round < 6; ++round) {
    const int size = round == 5 ? 144 : 32;
    const int sharing = std::array{1, 3, 2, 10, 4, 2}[round];
    const Norm norm{.scale = random_vector(size), .centered = false};
    const Tensor angles = random_tensor(11, size / 2);
    const Tensor qkv = random_tensor(11, (sharing + 2) * size);
    const AttentionOptions options{.mask = Mask::causal, .window = round % 2 * 129};
    CachedSequences cache(*ops, kCacheTypes[round % 4], 1, size, 320);
    for (const auto [sequence, count] : batch) write_random(cache, {sequence, kCached[sequence]});
    const auto attend = [&](int first, int count, const PagedBatch& paged) {
      const Tensor copy = strided(values(qkv.slice_rows(first, count)), qkv.columns);
      return ops->self_attention(copy, {angles.slice_rows(first, count), &norm, &norm}, cache.layer(), paged, options);
    };

    const Tensor together = attend(0, 11, cache.extend(batch));
    for (int row = 0; const auto [sequence, count] : batch) {
      cache.drop_last({sequence, count});
      for (int i = 0; i < count; ++i, ++row) {
        EXPECT_EQ(values(attend(row, 1, cache.extend({{sequence, 1}}))), values(together.slice_rows(row, 1)))
            << "round " << round << ", row " << row;
      }
    }
  }
}

// As Whisper's beams read their window's audio. A window may have none.
TEST_P(Attention, RowsThatShareKeysKeepTheirBits) {
  const std::vector<CachedSequences::Rows> batch{{0, 5}, {1, 0}, {2, 1}, {3, 11}, {4, 5}};
  for (const CacheType type : kCacheTypes) {
    const auto attend = [&] {
      CachedSequences cache(*ops, type, 1, 32, 650);
      for (const auto [sequence, count] : batch) write_random(cache, {sequence, sequence == 0 ? 650 : pick(1, 200)});
      const Tensor queries = random_tensor(22, 32);
      const Tensor together = ops->attention(queries, cache.layer(), cache.listed(batch));
      for (const auto& [sequence, row] : {std::pair(0, 3), std::pair(3, 15), std::pair(4, 21)}) {
        EXPECT_EQ(values(ops->attention(queries.slice_rows(row, 1), cache.layer(), cache.listed({{sequence, 1}}))),
                  values(together.slice_rows(row, 1)));
      }
      return together;
    };
    EXPECT_LT(error_of(attend), cache_tolerance(type));
  }
}

// SequenceState::forget relies on this. The windows of the four rows start on both sides of a block's edge, and
// the longer ones have more blocks than a GPU has splits.
TEST_P(Attention, ForgettingWholeBlocksChangesNoBit) {
  constexpr int kBlock = 128;
  for (const CacheType type : kCacheTypes) {
    for (const int window : {300, 2200}) {
      const int length = 3 * kBlock + 1 + window;
      const AttentionOptions options{.mask = Mask::causal, .window = window};
      const auto attend = [&] {
        CachedSequences cache(*ops, type, 1, 16, length);
        write_random(cache, {0, length});
        const Tensor queries = random_tensor(4, 16);
        const Tensor whole = ops->attention(queries, cache.layer(), cache.listed({{0, 4}}), options);
        EXPECT_EQ(values(ops->attention(queries, cache.layer(), cache.listed({{0, 4}}, kBlock), options)),
                  values(whole));
        const PagedBatch last = cache.listed({{0, 1}}, 3 * kBlock);
        EXPECT_EQ(values(ops->attention(queries.slice_rows(3, 1), cache.layer(), last, options)),
                  values(whole.slice_rows(3, 1)));
        return whole;
      };
      EXPECT_LT(error_of(attend), cache_tolerance(type)) << window;
    }
  }
}

TEST_P(Attention, AnInt8CacheHoldsValuesBeyondTheRangeOfF16) {
  for (const float magnitude : {1e-6F, 1e9F}) {
    const auto attend = [&] {
      const Tensor x = random_tensor(20, 32, 0.5F);
      return ops->attention(x, x, random_tensor(20, 32, magnitude), std::array{20}, {32, CacheType::int8});
    };
    EXPECT_LT(error_of(attend), cache_tolerance(CacheType::int8)) << magnitude;
  }
}

// Qwen's keys have a few channels that are a hundred times the others, and that the queries hardly use.
TEST_P(Attention, TwelveBitKeysBearOutlyingChannels) {
  const auto weights_error = [&](CacheType type, int size) {
    return error_of([&] {
      const Tensor keys = random_tensor(150, size);
      const Tensor queries = random_tensor(9, size);
      for (const int channel : {1, size - 2}) {
        ops->scale(keys.slice_columns(channel, 1), 100);
        ops->scale(queries.slice_columns(channel, 1), 0.01F);
      }
      CachedSequence cache(*ops, type, 1, size);
      cache.write(keys, keys);
      return ops->attention_weights(queries, cache.layer(), 0, cache.pages(), 150);
    });
  };
  for (const int size : {16, 80, 128, 256}) {
    EXPECT_LT(weights_error(CacheType::k12v8, size), 0.025) << size;
    EXPECT_GT(weights_error(CacheType::int8, size), 0.1) << size;
  }
}

// The first token takes most of the attention and has no value, and the others each have under a 256th of its weight.
TEST_P(Attention, AnAttentionSinkDoesNotHideTheOtherTokens) {
  constexpr int kSize = 64;
  for (const float sink_value : {0.0F, 1.0F}) {
    const auto attend = [&] {
      std::vector<float> keys(100 * kSize, 0.0F);
      std::vector<float> values(100 * kSize, 1.0F);
      std::fill_n(keys.begin(), kSize, 0.85F);
      for (int i = 0; i < kSize; ++i) values[i] = i % 2 == 0 ? sink_value : -sink_value;
      CachedSequence cache(*ops, CacheType::k12v8, 1, kSize);
      cache.write(ops->upload(keys, kSize), ops->upload(values, kSize));
      const Tensor zeros = ops->upload(std::vector(kSize, 0.0F), kSize);
      return cache.append(ops->upload(std::vector(kSize, 1.0F), kSize), zeros, zeros, {});
    };
    EXPECT_LT(error_of(attend), 5e-3) << sink_value;
  }
}

// Equal channels give the integer sums their largest size.
TEST_P(Attention, AlignedQueriesAndKeysDoNotOverflow) {
  for (const CacheType type : {CacheType::int8, CacheType::k12v8}) {
    for (const int size : {16, 256}) {
      std::vector<float> keys(2 * size, 3.0F);
      std::fill_n(keys.begin(), size, -3.0F);
      const Tensor x = ops->upload(keys, size);
      EXPECT_LT(error(ops->attention(x, x, x, std::array{2}, {size, type}), x), 1e-3) << size;
    }
  }
}

// Damaged weights show as NaN, which rounding and the softmax must not turn into plausible numbers.
TEST_P(Attention, OneNanChannelReachesTheOutput) {
  if (on_gpu()) GTEST_SKIP() << "this is about the clamps of the CPU's kernels";
  for (const CacheType type : kCacheTypes) {
    if (type == CacheType::f16 && GetParam() == "sse2") continue;  // Highway's conversion in software has no NaN.
    for (const Mask mask : {Mask::none, Mask::causal}) {
      for (const int damaged : {0, 1, 2}) {
        const std::array qkv{random_tensor(140, 64), random_tensor(140, 64), random_tensor(140, 64)};
        const int row = damaged == 0 ? 139 : 3;
        ops->copy(ops->upload(std::array{std::nanf("")}, 1), qkv[damaged].slice_rows(row, 1).slice_columns(5, 1));
        const Tensor out = ops->attention(qkv[0], qkv[1], qkv[2], std::array{140}, {64, type, {mask}});
        EXPECT_TRUE(std::isnan(values(out.slice_rows(139, 1))[5])) << static_cast<int>(type) << ", operand " << damaged;
      }
    }
  }
}

TEST_P(Attention, FewQueriesReadALongCache) {
  for (const CacheType type : kCacheTypes) {
    for (const int size : {64, 128, 256}) {
      const auto attention = [&] {
        CachedSequence cache(*ops, type, 1, size);
        cache.write(random_tensor(700, size), random_tensor(700, size));
        cache.append(random_tensor(1, size), random_tensor(1, size), random_tensor(1, size), {});
        return cache.append(random_tensor(2, 2 * size), random_tensor(2, size), random_tensor(2, size),
                            {Mask::causal, 650});
      };
      EXPECT_LT(error_of(attention), cache_tolerance(type)) << size;
    }
  }
}

TEST_P(Attention, ManyQueriesFollowACachedPrefix) {
  for (const int size : {64, 128, 256}) {
    const auto attention = [&] {
      CachedSequence cache(*ops, CacheType::f16, 1, size);
      cache.write(random_tensor(37, size), random_tensor(37, size));
      return cache.append(random_tensor(130, size), random_tensor(130, size), random_tensor(130, size),
                          {Mask::causal, 90});
    };
    EXPECT_LT(error_of(attention), cache_tolerance(CacheType::f16)) << size;
  }
}

TEST_P(Attention, SharpScoresAndUnevenValuesStayFinite) {
  const Tensor q = random_tensor(200, 64, 50);
  const Tensor v = random_tensor(200, 64);
  ops->scale(v.slice_rows(5, 1), 0);
  ops->copy(ops->upload(std::vector(64, 1e4F), 64), v.slice_rows(9, 1));
  for (const CacheType type : kCacheTypes) {
    // Each query is its own best key by far, so the output is the values.
    EXPECT_LT(error(ops->attention(q, q, v, std::array{200}, {.head_size = 64, .type = type}), v),
              cache_tolerance(type));
  }
}

TEST_P(Attention, AnyChunkingGivesTheSameRows) {
  for (const CacheType type : kCacheTypes) {
    const int length = independent_rows(300);
    const AttentionOptions options{.mask = Mask::causal, .window = length * 4 / 7, .scale = 0.2F};
    const Tensor q = random_tensor(length, 128);
    const Tensor k = random_tensor(length, 64);
    const Tensor v = random_tensor(length, 64);
    const Tensor whole = ops->attention(q, k, v, std::array{length}, {32, type, options});
    CachedSequence cache(*ops, type, 2, 32);
    for (int first = 0, rows = 0; first < length; first += rows) {
      rows = std::min(length - first, pick(0, 1) == 0 ? 1 : pick(2, 40));
      if (first > 0 && first + rows >= 100 && first < 100) cache.move_first_page();
      const Tensor part =
          cache.append(q.slice_rows(first, rows), k.slice_rows(first, rows), v.slice_rows(first, rows), options);
      ASSERT_EQ(values(part), values(whole.slice_rows(first, rows))) << "from row " << first;
    }
  }
}

TEST_P(Attention, APageKeepsNothingOfItsLastUser) {
  const Tensor poison = ops->upload(std::vector(32 * 64, std::numeric_limits<float>::quiet_NaN()), 64);
  const Tensor x = random_tensor(19, 64);
  for (const CacheType type : kCacheTypes) {
    CachedSequence cache(*ops, type, 1, 64);
    const std::vector<float> fresh = values(cache.append(x, x, x, {}));
    cache.restart();
    cache.append(poison, poison, poison, {});
    cache.restart();
    EXPECT_EQ(values(cache.append(x, x, x, {})), fresh);

    const Tensor other = on_gpu() ? random_tensor(9, 64) : poison.slice_rows(0, 9);
    const Tensor rest = x.slice_rows(5, 14);
    cache.restart(5);
    cache.append(other, other, other, {});
    cache.restart(5);
    EXPECT_EQ(values(cache.append(rest, rest, rest, {})), std::vector(fresh.begin() + 5 * 64, fresh.end()));

    cache.restart(5);
    cache.append(other, other, other, {});
    cache.restart(5);
    const Tensor one = x.slice_rows(5, 1);
    const std::vector<float> next = values(cache.append(one, one, one, {}));
    EXPECT_TRUE(std::ranges::all_of(next, [](float value) { return std::isfinite(value); }));
  }
}

// A GPU makes neighbouring copies at once. Each page holds one token, whose value names the page that it started in.
TEST_P(Attention, PageCopiesTakeEffectInOrder) {
  constexpr int kPages = 90, kSize = 16;
  const CacheShape shape{CacheType::f32, 1, 1, kSize, kPages};
  const Memory memory = ops->allocate(ops->cache_bytes(shape)), other = ops->allocate(ops->cache_bytes(shape));
  const CacheLayer cache{{shape, memory.get()}};
  std::vector<PagedSequence> sequences(kPages);
  std::vector<int> pages(kPages);
  std::vector<float> names(kPages * kSize);
  for (int page = 0; page < kPages; ++page) {
    sequences[page] = {.first_row = page, .rows = 1, .length = 1, .first_page = page};
    pages[page] = page;
    std::fill_n(&names[page * kSize], kSize, static_cast<float>(page));
  }
  const PagedBatch batch{ops->upload_table(sequences), ops->upload_table(pages)};
  const Buffer zeros = ops->zeros(kPages, kSize);
  ops->write_cache(zeros, ops->upload(names, kSize), cache, batch);

  const auto copy = [&](int from, int to) {
    ops->copy_page(cache, from, to);
    std::copy_n(&names[from * kSize], kSize, &names[to * kSize]);
  };
  for (int page = 0; page < 40; ++page) copy(page, 50 + page);
  ops->copy_page({shape, other.get()}, 44, 45);
  for (int i = 0; i < 60; ++i) {
    const int from = pick(0, 19);
    copy(from, (from + pick(1, 19)) % 20);
  }
  EXPECT_THAT(values(ops->attention(zeros, cache, batch)), testing::Pointwise(testing::FloatNear(1e-3F), names));
}

TEST_P(Attention, WeightsOfOneHeadMatch) {
  for (const CacheType type : kCacheTypes) {
    const auto weights = [&] {
      CachedSequence cache(*ops, type, 2, 64);
      cache.write(random_tensor(150, 128), random_tensor(150, 128));
      return ops->attention_weights(random_tensor(55, 64), cache.layer(), 1, cache.pages(), 141);
    };
    EXPECT_LT(error_of(weights), cache_tolerance(type));
  }
}

TEST_P(Attention, RefusesAnUnsupportedHeadSize) {
  EXPECT_ERROR(ops->cache_bytes({.heads = 1, .head_size = 24}), "size 24, expected a multiple of 16");
}

TEST_ON_EVERY_TARGET(Attention);

}  // namespace
}  // namespace myna::test
