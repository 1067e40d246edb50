#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "core/error.h"
#include "ops/every_target.h"

namespace myna::test {
namespace {

class SpeechOps : public EveryTarget {
 protected:
  std::vector<int> draw_all(Tensor logits, const std::vector<Draw>& draws) {
    std::vector<int> tokens;
    ops->download_table(ops->draw(logits, ops->upload_table(draws)), tokens);
    return tokens;
  }

  int draw(const std::vector<float>& logits, const Draw& how) {
    return draw_all(ops->upload(logits, static_cast<int>(logits.size())), {how}).front();
  }
};

TEST_P(SpeechOps, InstanceNormMatchesFarFromZero) {
  for (const int rows : {1, 2, 257, 5000}) {
    const int columns = pick(1, 150);
    const auto normalized = [&] {
      const Tensor x = random_tensor(rows, columns);
      ops->add(x, random_tensor(1, columns, 100).repeated(rows));
      return ops->instance_norm(x, random_tensor(2, columns));
    };
    EXPECT_LT(error_of(normalized), 1e-4) << rows;
  }
}

TEST_P(SpeechOps, InstanceNormGivesTheTargetsMeanAndDeviation) {
  const Tensor x = ops->upload(std::vector<float>{1, 10, 3, -10}, 2);
  const Tensor affine = ops->instance_norm(x, ops->upload(std::vector<float>{2, 3, 100, 0}, 2), 0);
  EXPECT_LT(largest_error(values(ops->apply_prologue({.affine = affine}, x)), std::vector<float>{98, 3, 102, -3}),
            1e-5);
}

TEST_P(SpeechOps, PoolingMatchesOverAnyRanges) {
  for (int statistic = 0; statistic < 4; ++statistic) {
    const int columns = pick(1, 70);
    const std::vector<RowRange> ranges{{0, 300}, {299, 1}, {7, 3}, {pick(0, 100), pick(2, 200)}};
    const auto pooled = [&] {
      return ops->pool(random_tensor(300, columns), ranges, static_cast<Statistic>(statistic));
    };
    EXPECT_LT(error_of(pooled), 1e-5) << statistic;
  }
}

TEST_P(SpeechOps, PoolingGivesEachStatistic) {
  const Tensor x = ops->upload(std::vector<float>{-1, -3, -5, 9}, 1);
  const auto of = [&](Statistic statistic) { return values(ops->pool(x, {{{0, 3}}}, statistic)).front(); };
  EXPECT_FLOAT_EQ(of(Statistic::mean), -3);
  EXPECT_FLOAT_EQ(of(Statistic::deviation), 2);
  EXPECT_FLOAT_EQ(of(Statistic::largest), -1);
  EXPECT_FLOAT_EQ(of(Statistic::largest_magnitude), 5);
  EXPECT_THROW(ops->pool(x, {{{2, 3}}}, Statistic::mean), Error);
}

TEST_P(SpeechOps, APrologueMatchesOnItsOwn) {
  for (int activation = 0; activation < 4; ++activation) {
    const int columns = pick(1, 70);
    const auto activated = [&] {
      const Prologue prologue{
          static_cast<InputActivation>(activation), 0.2F, random_tensor(2, columns), {}, random_tensor(2, columns)};
      return ops->apply_prologue(prologue, random_tensor(9, columns));
    };
    EXPECT_LT(error_of(activated), 2e-6) << activation;
  }
}

TEST_P(SpeechOps, SpectraMatchInBothForms) {
  for (const int bins : {1, 11, 40}) {
    EXPECT_LT(error_of([&] { return ops->polar(random_tensor(50, 2 * bins)); }), 1e-6);
    EXPECT_LT(error_of([&] { return ops->predicted_spectrum(random_tensor(50, 2 * bins, 3)); }), 2e-6);
  }
}

TEST_P(SpeechOps, ANegativeRealNumberHasThePhasePiHoweverItIsRounded) {
  constexpr float kPi = std::numbers::pi_v<float>;
  const Tensor complex = ops->upload(std::vector<float>{-2, 0, -2, -0.0F, -2, 1e-7F, -2, -1e-7F, 0, 0, -0.0F, 0}, 2);
  EXPECT_LT(largest_error(values(ops->polar(complex)), std::vector<float>{2, kPi, 2, kPi, 2, kPi, 2, kPi, 0, 0, 0, 0}),
            1e-6);
}

TEST_P(SpeechOps, RelativeAttentionMatchesAtAnyLength) {
  for (const int rows : {1, 3, 9, 60, 131}) {
    const auto attention = [&] {
      const int size = pick(1, 100);
      const auto [queries, keys, found] = random_tensor(rows, 6 * size).split_columns<3>();
      return ops->relative_attention(queries, keys, found, {random_buffer(9, size), random_buffer(9, size)});
    };
    EXPECT_LT(error_of(attention), 1e-5);
  }
}

TEST_P(SpeechOps, OffsetAttentionMatchesAtAnyLengths) {
  for (const std::vector<int>& lengths : {std::vector{1}, {2, 9, 1}, {49, 64}, {140, 7}}) {
    const auto attention = [&] {
      const int size = pick(1, 140);
      const int reach = std::ranges::max(lengths) - 1 + pick(0, 1) * 70;
      const int rows = std::accumulate(lengths.begin(), lengths.end(), 0);
      const auto [queries, keys, found] = random_tensor(rows, 6 * size).split_columns<3>();
      const OffsetKeys offsets{random_buffer(2 * size, 2 * reach + 1), random_vector(2 * size), random_vector(2 * size),
                               size};
      return ops->offset_attention(queries, keys, found, lengths, offsets);
    };
    EXPECT_LT(error_of(attention), 1e-5);
  }
}

TEST_P(SpeechOps, OffsetAttentionGivesASequenceTheSameBitsInABatch) {
  const OffsetKeys offsets{random_buffer(32, 199), random_vector(32), random_vector(32), 16};
  const auto attend = [&](Tensor x, const std::vector<int>& lengths) {
    const auto [queries, keys, found] = x.split_columns<3>();
    return ops->offset_attention(queries, keys, found, lengths, offsets);
  };
  const Tensor x = random_tensor(160, 96);
  EXPECT_EQ(values(attend(x, {100, 53, 7}).slice_rows(100, 53)), values(attend(x.slice_rows(100, 53), {53})));
  EXPECT_THROW(attend(x, {101, 59}), Error);
}

TEST_P(SpeechOps, GatheredConvolutionMatches) {
  for (const int channels : {1, 37, 300}) {
    const auto convolution = [&] {
      const int taps = pick(1, 9);
      std::vector<int> sources(23 * taps);
      for (int& source : sources) source = pick(-1, 5);
      return ops->gathered_conv(random_tensor(6, channels), {random_buffer(taps, channels), random_vector(channels)},
                                ops->upload_table(sources), channels == 37 ? Activation::none : Activation::silu);
    };
    EXPECT_LT(error_of(convolution), 1e-5);
  }
}

TEST_P(SpeechOps, AnLstmStepMatchesAndCarriesItsCells) {
  for (const int width : {1, 45, 640}) {
    const auto two_steps = [&] {
      const Tensor cells = random_tensor(5, width);
      ops->lstm_step(random_tensor(5, 4 * width, 2), cells);
      return ops->lstm_step(random_tensor(5, 4 * width, 2), cells);
    };
    EXPECT_LT(error_of(two_steps), 1e-5);
  }
}

TEST_P(SpeechOps, DrawsMatchAtAnyVocabulary) {
  for (const int tokens : {1, 40, 700, 2048, 5000}) {
    std::vector<Draw> draws(8);
    for (int i = 0; i < 8; ++i)
      draws[i] = {i == 0 ? 0 : 0.9F, i % 2 * 50, i % 4 < 2 ? 1 : 0.8F, static_cast<float>(pick(0, 950)) / 1000};
    const auto [actual, expected] = on_both([&] { return draw_all(random_tensor(8, tokens, 3), draws); });
    EXPECT_EQ(actual, expected);
  }
}

// The last places of a list are drawn, and the best tokens lie in each part of the row that a GPU takes at once.
TEST_P(SpeechOps, ADrawKeepsExactlyItsTopK) {
  std::vector<float> logits(8200, -1);
  for (int place = 0; place < 70; ++place) logits[8199 - 117 * place] = 0;
  for (const int top_k : {2, 32, 33, 64, 65})
    EXPECT_EQ(draw(logits, {.temperature = 1, .top_k = top_k, .uniform = 0.999F}), 8199 - 117 * (70 - top_k));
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
