#include "nn/self_attention.h"

#include <gtest/gtest.h>

#include "ops/cpu/cpu_ops.h"
#include "support/numbers.h"

namespace myna::test {
namespace {

// Qwen3's key norms have a few channels of about a hundred, where its query norms are small.
TEST(HeadNorms, BalancingKeepsEveryScoreAndSparesARoundedCache) {
  constexpr int kSize = 64;
  constexpr int kRows = 48;
  constexpr int kPairs = 24;
  const std::unique_ptr<Ops> ops = make_cpu_ops({.threads = 1});
  std::mt19937 random(1);
  std::vector<float> query_scale(kSize, 1.5F);
  std::vector<float> key_scale(kSize, 1.0F);
  for (const int channel : {3, 3 + kPairs, 60}) {
    query_scale[channel] = 0.01F;
    key_scale[channel] = -200;
  }
  Norm query{.scale = ops->constant(query_scale, kSize), .centered = false};
  Norm key{.scale = ops->constant(key_scale, kSize), .centered = false};
  const std::vector<float> qkv = random_floats(random, kRows * 3 * kSize);
  const Tensor angles = ops->upload(random_floats(random, kRows * 2 * kPairs, 0.7F), 2 * kPairs);
  const auto attend = [&](CacheType type) {
    const auto cache = std::make_shared<KvCache>(*ops, CacheShape{type, 1, 1, kSize, kRows / kPageTokens});
    KvSequence text(cache);
    text.extend(*ops, kRows);
    PagedBatchBuilder batch;
    batch.add(text, kRows);
    return ops->download(ops->self_attention(ops->upload(qkv, 3 * kSize), {angles, &query, &key}, cache->layer(0),
                                             batch.upload(*ops), {Mask::causal}));
  };

  const std::vector<float> exact = attend(CacheType::f32);
  EXPECT_GT(relative_error(attend(CacheType::k12v8), exact), 0.02);
  balance_head_norms(*ops, query, key, kPairs);
  EXPECT_EQ(attend(CacheType::f32), exact);
  EXPECT_LT(relative_error(attend(CacheType::k12v8), exact), 0.008);
}

}  // namespace
}  // namespace myna::test
