#include <array>
#include <numeric>

#include "ops/every_target.h"
#include "support/random_weights.h"

namespace myna::test {
namespace {

using enum ElementType;

// The number of threads decides how an op is cut into tasks, and must decide nothing else.
class AnyThreads : public EveryTarget {
 protected:
  template <class Work>
  void expect_same_bits(const Work& work) {
    if (on_gpu()) GTEST_SKIP() << "The host's threads do no arithmetic for a GPU";
    const std::mt19937 start = random;
    std::vector<float> alone;
    for (const int threads : {1, 2, 7, 64}) {
      random = start;
      ops = make_cpu_ops({.threads = threads, .target = GetParam()});
      const std::vector<float> result = values(work());
      if (threads == 1) alone = result;
      EXPECT_TRUE(result == alone) << threads << " threads";
    }
  }

  Linear random_layer(ElementType type, int outputs, int inputs, Precision precision = Precision::int8) {
    const RandomWeights weights(random, type, outputs, inputs);
    return {ops->pack({{&weights.tensor(), 1}, precision}), random_vector(outputs)};
  }
};

TEST_P(AnyThreads, AFeedForwardKeepsItsBits) {
  for (const int rows : {1, 13, 100, 250}) {
    for (const ElementType up_type : {q4_k, q6_k, f16}) {
      SCOPED_TRACE(fmt::format("{} rows, {}", rows, traits(up_type).name));
      expect_same_bits([&] {
        const Norm norm{random_vector(256)};
        const Linear gate = random_layer(q4_k, 200, 256);
        const Linear up = random_layer(up_type, 200, 256, Precision::f16);
        const Tensor x = random_tensor(rows, 256);
        ops->add_feed_forward(x, {norm, gate, Activation::silu, &up}, random_layer(f32, 256, 200));
        return x;
      });
    }
  }
}

TEST_P(AnyThreads, AConvolutionKeepsItsBits) {
  for (const Precision precision : {Precision::f32, Precision::bf16, Precision::int16, Precision::int8}) {
    expect_same_bits([&] {
      return ops->conv1d({InputActivation::elu}, random_tensor(500, 32), random_layer(f32, 70, 5 * 32, precision),
                         {.taps = 5, .dilation = 3, .left_padding = 12});
    });
  }
}

TEST_P(AnyThreads, ExpertsKeepTheirBits) {
  for (const int rows : {1, 90, 1030}) {
    expect_same_bits([&] {
      Experts experts{.routing = {.active = 2}};
      for (int i = 0; i < 5; ++i)
        experts.all.push_back({random_layer(q4_0, 96, 64), random_layer(q8_0, 96, 64), random_layer(q5_1, 64, 96)});
      const Tensor sum = random_tensor(rows, 64);
      ops->add_experts(sum, random_tensor(rows, 64), random_tensor(rows, 5), experts);
      return sum;
    });
  }
}

// The threads decide how wide a task is, and so how many rows it takes at once.
TEST_P(AnyThreads, AScanKeepsItsBits) {
  for (const int head_size : {1, 24}) {
    for (const int rows : {1, 9}) {
      expect_same_bits([&] {
        const int heads = 1200 / head_size;
        const Buffer rates = ops->constant(std::vector((head_size == 1 ? 6 : 1) * heads, -0.3F), heads);
        const StateSpace space{heads, head_size, 6, 2, rates, random_vector(heads), random_vector(heads)};
        const Buffer state = random_buffer(6, 1200);
        return ops->selective_scan(random_tensor(rows, 1200), random_tensor(rows, heads), random_tensor(rows, 24),
                                   space, {ops->upload_table(std::array{RecurrentSequence{0, rows, state.data}})});
      });
    }
  }
}

// One head of keys, so that threads must share its blocks. The new rows lie on both sides of a block's edge.
TEST_P(AnyThreads, AttentionKeepsItsBits) {
  constexpr int kSize = 32;
  constexpr int kCached = 1022;
  std::vector<int> pages(70);
  std::iota(pages.begin(), pages.end(), 0);
  for (const CacheType type : {CacheType::f32, CacheType::f16, CacheType::int8, CacheType::k12v8}) {
    for (const auto& [rows, window] : {std::pair(1, 0), {5, 0}, {5, 385}, {40, 0}}) {
      SCOPED_TRACE(fmt::format("type {}, {} rows, window {}", static_cast<int>(type), rows, window));
      expect_same_bits([&] {
        const CacheShape shape{type, 1, 1, kSize, static_cast<int>(pages.size())};
        const Memory memory = ops->allocate(ops->cache_bytes(shape));
        const CacheLayer cache{{shape, memory.get()}};
        const auto batch = [&](int count, int length) {
          return PagedBatch{ops->upload_table(std::array{PagedSequence{0, count, length}}), ops->upload_table(pages)};
        };
        ops->write_cache(random_tensor(kCached, kSize), random_tensor(kCached, kSize), cache, batch(kCached, kCached));
        const Norm norm{.scale = random_vector(kSize), .centered = false};
        AttentionOptions options{Mask::causal, window};
        if (rows == 5) options = {Mask::causal, window, 0, 3, random_tensor(1, 3), random_tensor(3, 9)};
        return ops->self_attention(random_tensor(rows, 5 * kSize), {random_tensor(rows, kSize), &norm, &norm}, cache,
                                   batch(rows, kCached + rows), options);
      });
    }
  }
}

// Two forks of one text, which share its whole pages, beside a long prompt.
TEST_P(AnyThreads, AMixedBatchKeepsItsBits) {
  constexpr int kSize = 32;
  constexpr int kSharedPages = 40;
  constexpr int kShared = kSharedPages * kPageTokens;
  std::vector<int> pages(2 * (kSharedPages + 1) + 5);
  std::iota(pages.begin(), pages.end(), 0);
  std::copy_n(pages.begin(), kSharedPages, pages.begin() + kSharedPages + 1);
  const std::array sequences{PagedSequence{0, 1, kShared + 1, 0}, PagedSequence{1, 3, kShared + 3, kSharedPages + 1},
                             PagedSequence{4, 70, 70, 2 * (kSharedPages + 1)}};
  expect_same_bits([&] {
    const CacheShape shape{CacheType::k12v8, 1, 2, kSize, static_cast<int>(pages.size())};
    const Memory memory = ops->allocate(ops->cache_bytes(shape));
    const CacheLayer cache{{shape, memory.get()}};
    ops->write_cache(random_tensor(kShared, 2 * kSize), random_tensor(kShared, 2 * kSize), cache,
                     {ops->upload_table(std::array{PagedSequence{0, kShared, kShared}}), ops->upload_table(pages)});
    return ops->self_attention(random_tensor(74, 8 * kSize), {random_tensor(74, kSize)}, cache,
                               {ops->upload_table(sequences), ops->upload_table(pages)}, {Mask::causal});
  });
}

TEST_ON_EVERY_TARGET(AnyThreads);

}  // namespace
}  // namespace myna::test
