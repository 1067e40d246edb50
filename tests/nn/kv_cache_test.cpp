#include "nn/kv_cache.h"

#include "support/files.h"
#include "support/numbers.h"
#include "support/test_ops.h"

namespace myna::test {
namespace {

constexpr int kSize = 16;
constexpr int kPages = 64;

// Each sequence keeps a plain copy of its values. With zero queries, attention gives their mean.
TEST(KvCache, ForksNeverSeeEachOthersTokens) {
  const auto ops = make_test_ops(1);
  const auto cache = std::make_shared<KvCache>(*ops, CacheShape{CacheType::f32, 1, 1, kSize, kPages});
  std::mt19937 random(9);
  {
    std::vector<std::pair<KvSequence, std::vector<float>>> all(5, {KvSequence(cache), {}});
    for (int round = 0; round < 300; ++round) {
      const ScratchScope scratch(*ops);
      auto& [sequence, plain] = all[round % 5] = all[random_int(random, 0, 4)];
      plain.resize(std::min<int>(random_int(random, 0, 150), sequence.length()));
      sequence.truncate(static_cast<int>(plain.size()));

      const int count = random_int(random, 1, 20);
      const int expected_free = cache->free_pages() - sequence.pages_needed(count);
      sequence.extend(*ops, count);
      ASSERT_EQ(cache->free_pages(), expected_free);
      plain.resize(sequence.length(), static_cast<float>(round));
      const Tensor values = ops->upload(std::vector(count * kSize, static_cast<float>(round)), kSize);
      PagedBatchBuilder batch;
      batch.add(sequence, count);
      ops->write_cache(values, values, cache->layer(0), batch.upload(*ops));

      for (const auto& [other, others_plain] : all) {
        if (others_plain.empty()) continue;
        batch.clear();
        batch.add(other, 1);
        const float mean =
            ops->download(ops->attention(ops->zeros(1, kSize), cache->layer(0), batch.upload(*ops))).front();
        ASSERT_NEAR(mean * static_cast<float>(others_plain.size()),
                    std::accumulate(others_plain.begin(), others_plain.end(), 0.0), 0.1);
      }
    }
  }
  EXPECT_EQ(cache->free_pages(), kPages);
  EXPECT_ERROR(KvSequence(cache).extend(*ops, kPages * kPageTokens + 1), "full at 1024 tokens");
}

}  // namespace
}  // namespace myna::test
