#include <array>
#include <cmath>
#include <limits>

#include "ops/every_target.h"

namespace myna::test {
namespace {

class SpeechOps : public EveryTarget {
 protected:
  int draw(const std::vector<float>& logits, const Draw& how) {
    return ops->draw(ops->upload(logits, static_cast<int>(logits.size())), ops->upload_table(std::array{how}))[0];
  }
};

TEST_P(SpeechOps, RelativeAttentionMatchesAtAnyLength) {
  for (const int rows : {1, 3, 9, 60, 131}) {
    const int size = pick(1, 100);
    const auto offsets = [&] { return reference->constant(random_floats(random, 9 * size), size); };
    const RelativePositions positions{offsets(), offsets()};
    const auto [queries, keys, found] = random_tensor(rows, 6 * size).split_columns<3>();
    EXPECT_LT(error(ops->relative_attention(queries, keys, found, positions),
                    reference->relative_attention(queries, keys, found, positions)),
              1e-5);
  }
}

TEST_P(SpeechOps, ADrawFollowsTheCumulativeDistribution) {
  const std::vector logits{std::log(0.1F), std::log(0.6F), std::numeric_limits<float>::quiet_NaN(), std::log(0.3F)};
  EXPECT_EQ(draw(logits, {.uniform = 0.99F}), 1);
  EXPECT_EQ(draw(logits, {.temperature = 1, .uniform = 0.59F}), 1);
  EXPECT_EQ(draw(logits, {.temperature = 1, .uniform = 0.61F}), 3);
  EXPECT_EQ(draw(logits, {.temperature = 1, .uniform = 0.91F}), 0);
  EXPECT_EQ(draw(logits, {.temperature = 0.5F, .uniform = 0.77F}), 1);  // 36 parts of 46.
  EXPECT_EQ(draw(logits, {.temperature = 1, .top_k = 2, .uniform = 0.99F}), 3);
  EXPECT_EQ(draw(logits, {.temperature = 1, .top_p = 0.7F, .uniform = 0.65F}), 1);
  EXPECT_EQ(draw(logits, {.temperature = 1, .top_p = 0.7F, .uniform = 0.99F}), 3);
  EXPECT_EQ(draw({2, 5, 5}, {}), 1);
}

TEST_ON_EVERY_TARGET(SpeechOps);

}  // namespace
}  // namespace myna::test
