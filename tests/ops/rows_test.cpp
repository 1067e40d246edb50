#include <array>
#include <limits>
#include <new>
#include <numbers>

#include "ops/cpu/processor.h"
#include "ops/every_target.h"

namespace myna::test {
namespace {

constexpr double kTolerance = 2e-6;
constexpr std::array kWidths{2, 6, 16, 34, 130, 1000};

using Rows = EveryTarget;

TEST_P(Rows, NormsMatch) {
  for (const int width : kWidths) {
    const auto norm_error = [&](bool layer_norm) {
      return error_of([&] {
        const Norm norm{random_vector(width), layer_norm ? random_vector(width) : Buffer(), layer_norm ? 1e-5F : 0.5F,
                        layer_norm};
        return ops->normalize(random_tensor(40, width, 5), norm);
      });
    };
    EXPECT_LT(norm_error(true), kTolerance);
    EXPECT_LT(norm_error(false), kTolerance);
  }
}

TEST_P(Rows, InPlaceOpsMatch) {
  for (const int width : kWidths) {
    const auto change_error = [&](const auto& change) {
      return error_of([&] {
        const Tensor x = random_tensor(40, width, 30);
        change(x);
        return x;
      });
    };
    EXPECT_EQ(change_error([&](Tensor x) { ops->add(x, random_tensor(40, width)); }), 0);
    EXPECT_EQ(change_error([&](Tensor x) { ops->scale(x, 0.3F); }), 0);
    EXPECT_EQ(change_error([&](Tensor x) { ops->multiply(x, random_tensor(40, width)); }), 0);
    EXPECT_EQ(change_error([&](Tensor x) { ops->multiply(x, random_tensor(40, 1)); }), 0);
    EXPECT_EQ(change_error([&](Tensor x) { ops->multiply(x, random_tensor(1, width).repeated(40)); }), 0);
    EXPECT_EQ(change_error([&](Tensor x) { ops->activate(x, Activation::relu); }), 0);
    for (const Activation activation : {Activation::relu_squared, Activation::clamped_swish})
      EXPECT_LT(change_error([&](Tensor x) { ops->activate(x, activation); }), kTolerance);
    EXPECT_LT(change_error([&](Tensor x) { ops->softmax(x); }), kTolerance);
  }
}

TEST_P(Rows, PowersMatch) {
  for (const int width : kWidths) {
    EXPECT_LT(error_of([&] { return ops->power(random_tensor(5, width)); }), kTolerance);
    EXPECT_LT(error_of([&] { return ops->magnitude(random_tensor(5, width)); }), kTolerance);
  }
}

TEST_P(Rows, HeadsTurnByTheirPositions) {
  const Rotary quarter_turn{ops->constant(std::array{std::numbers::pi_v<float> / 2}, 1), 2};
  const Tensor unit = ops->upload(std::array{1.0F, 0.0F, 5.0F}, 3);
  ops->rotate_heads(unit, 3, ops->rotary_angles(quarter_turn, ops->upload_table(std::array{1})));
  EXPECT_LT(relative_error(values(unit), std::array{0.0F, 2.0F, 5.0F}), kTolerance);

  for (const int frequencies : {5, 24}) {
    const auto turned = [&] {
      const Norm norm{.scale = random_vector(48), .centered = false};
      const Tensor angles = ops->rotary_angles({random_vector(frequencies)}, ops->upload_table(std::array{0, 7, 900}));
      const Tensor x = random_tensor(3, 5 * 48);
      ops->rotate_heads(x, 48, angles, frequencies == 5 ? nullptr : &norm);
      ops->rotate_heads(x.slice_columns(48, 48), 48, {}, &norm);
      return x;
    };
    EXPECT_LT(error_of(turned), kTolerance);
  }
}

TEST_P(Rows, LogPowersHaveAFloorThatSilenceGets) {
  const auto levels = [this](const std::vector<float>& powers, int rows) {
    const Tensor out = ops->temporary(rows, 3).slice_columns(1, 2);
    ops->log_power(strided(powers, 2),
                   {.least = 1e-6F, .least_share = 1e-3F, .slope = 2 / std::log(10.0F), .offset = 1}, out);
    return values(out);
  };
  EXPECT_LT(relative_error(levels({10, 1e-4F, 1, 100}, 3), std::array{3.0F, -1.0F, 1.0F, 5.0F, -1.0F, -1.0F}), 1e-6);
  EXPECT_LT(relative_error(levels({0, 1e-5F}, 1), std::array{-11.0F, -9.0F}), 1e-6);

  std::vector<float> long_spectrum(2 * 301, 1e-9F);
  long_spectrum.back() = 1000;
  EXPECT_NEAR(levels(long_spectrum, 301).front(), 1, 1e-5);
}

TEST_P(Rows, GatherRepeatsAndReorders) {
  const Tensor x = ops->upload(std::array{1.0F, 2.0F, 3.0F, 4.0F}, 2);
  EXPECT_THAT(values(ops->gather_rows(x, ops->upload_table(std::array{1, 1, 0}))),
              testing::ElementsAre(3, 4, 3, 4, 1, 2));
}

void expect_same_summary(const LogitSummary& actual, const LogitSummary& expected) {
  for (std::size_t i = 0; i < expected.top.size(); ++i) {
    EXPECT_EQ(actual.top[i].token, expected.top[i].token);
    EXPECT_EQ(actual.top[i].logit, expected.top[i].logit);
  }
  EXPECT_EQ(actual.is_damaged, expected.is_damaged);
  EXPECT_EQ(actual.drawn.token, expected.drawn.token);
  EXPECT_EQ(actual.drawn.logit, expected.drawn.logit);
  EXPECT_THAT(actual.log_total, testing::FloatNear(expected.log_total, 1e-4F));
  EXPECT_THAT(actual.tempered_log_total, testing::FloatNear(expected.tempered_log_total, 1e-4F));
}

class Summaries : public Rows {
 protected:
  void expect_same_summaries(const std::vector<float>& logits, int tokens, const std::vector<LogitQuery>& queries,
                             const std::vector<std::uint32_t>& masks) {
    const auto [actual, expected] = on_both([&] {
      std::vector<LogitSummary> summaries;
      ops->download_table(ops->summarize(strided(logits, tokens), ops->upload_table(queries), ops->upload_table(masks)),
                          summaries);
      return summaries;
    });
    for (std::size_t i = 0; i < queries.size(); ++i) {
      SCOPED_TRACE(i);
      expect_same_summary(actual[i], expected[i]);
    }
  }
};

TEST_P(Summaries, MatchForAnyRangeAndMask) {
  constexpr int kTokens = 1001;
  std::vector<float> logits = random_floats(random, 3 * kTokens, 3);
  logits[40] = logits[700] = 20;
  logits[kTokens + 5] = std::numeric_limits<float>::quiet_NaN();
  logits[kTokens + 500] = std::numeric_limits<float>::infinity();
  std::vector<std::uint32_t> masks(64);  // A random one, then one that allows nothing.
  std::generate_n(masks.begin(), 32, std::ref(random));
  std::vector<LogitQuery> queries{{.end = kTokens, .top = 3}, {.row = 1, .end = kTokens}, {.begin = 32, .end = 32}};
  for (int i = 0; i < 100; ++i) {
    const int begin = pick(0, kTokens - 1);
    queries.push_back({i % 3, begin, pick(begin, kTokens), std::array{-1, 0, 0, 32}[i % 4],
                       pick(1, LogitQuery::kMaxTop), 0.3F * static_cast<float>(i % 5),
                       static_cast<float>(pick(0, 999)) / 1000});
  }
  expect_same_summaries(logits, kTokens, queries, masks);
}

// A GPU shares such rows among blocks, and needs two rounds to merge the longest lists.
TEST_P(Summaries, MatchForALargeVocabulary) {
  constexpr int kTokens = 266241;
  std::vector<float> logits = random_floats(random, kTokens, 5);
  logits.back() = logits[3] = 17;
  logits[9000] = std::numeric_limits<float>::quiet_NaN();
  std::vector<std::uint32_t> masks(1000);
  std::generate(masks.begin() + 200, masks.end(), std::ref(random));
  expect_same_summaries(logits, kTokens,
                        {{.end = kTokens, .top = LogitQuery::kMaxTop, .temperature = 0.8F, .uniform = 0.6F},
                         {.begin = 9001, .end = 20000, .top = 33, .temperature = 1.5F, .uniform = 0.9F},
                         {.begin = 7, .end = 15000, .mask = 0, .top = 20, .temperature = 1, .uniform = 0.4F},
                         {.begin = 100, .end = 4196, .temperature = 0.1F, .uniform = 0.5F},
                         {.end = 6000, .mask = 0, .temperature = 1}},
                        masks);
}

TEST_P(Summaries, MatchWhenLogitsTieOrCrowdTogether) {
  constexpr int kTokens = 8200;
  std::vector<float> logits(3 * kTokens, -2);
  for (int token = 0; token < kTokens; ++token) {
    logits[kTokens + token] = 0.01F * static_cast<float>(token);
    if (token % 256 < 8) logits[2 * kTokens + token] = static_cast<float>(token % 7);
  }
  std::vector<LogitQuery> queries(6);
  for (int i = 0; i < 6; ++i) queries[i] = {.row = i / 2, .end = kTokens, .top = i % 2 == 0 ? 5 : LogitQuery::kMaxTop};
  expect_same_summaries(logits, kTokens, queries, {});
}

TEST_P(Rows, AScopeGivesItsMemoryBack) {
  const auto first_temporary = [this] {
    const ScratchScope scratch(*ops);
    return ops->temporary(100, 100).data;
  };
  EXPECT_EQ(first_temporary(), first_temporary());
}

TEST_ON_EVERY_TARGET(Rows);
TEST_ON_EVERY_TARGET(Summaries);

TEST(CpuOps, NamesTheTargetsItHas) {
  if (cpu_targets().back() == "reference") GTEST_SKIP() << "built without the CPU's kernels";
  EXPECT_ERROR(make_cpu_ops({.target = "mmx"}), cpu_targets().back());
}

TEST(CpuOps, WorkingMemoryStillGrowsAfterALackOfMemory) {
  cpu::Slots slots;
  slots.reserve(2, 64);
  const void* small = slots.at(0);
  EXPECT_THROW(slots.reserve(2, std::size_t{1} << 58), std::bad_alloc);
  slots.reserve(2, 4096);
  EXPECT_NE(slots.at<void>(0), small);
}

}  // namespace
}  // namespace myna::test
