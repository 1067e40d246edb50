#include <array>
#include <limits>
#include <numbers>

#include "ops/every_target.h"

namespace myna::test {
namespace {

constexpr double kTolerance = 2e-6;
constexpr std::array kWidths{2, 6, 16, 34, 130, 1000};

using Rows = EveryTarget;

TEST_P(Rows, NormsMatch) {
  for (const int width : kWidths) {
    const Tensor x = random_tensor(40, width, 5);
    for (const Norm& norm : {Norm{random_vector(width), random_vector(width)},
                             Norm{.scale = random_vector(width), .epsilon = 0.5F, .centered = false}}) {
      EXPECT_LT(error(ops->normalize(x, norm), reference->normalize(x, norm)), kTolerance);
    }
  }
}

TEST_P(Rows, InPlaceOpsMatch) {
  for (const int width : kWidths) {
    const Tensor x = random_tensor(40, width, 30);
    const Tensor expected = reference->upload(values(x), width);
    const Tensor addend = random_tensor(40, width);
    ops->add(x, addend);
    reference->add(expected, addend);
    EXPECT_EQ(values(x), values(expected));
    ops->activate(x, Activation::relu);
    reference->activate(expected, Activation::relu);
    EXPECT_EQ(values(x), values(expected));
    ops->softmax(x);
    reference->softmax(expected);
    EXPECT_LT(error(x, expected), kTolerance);
  }
}

TEST_P(Rows, PowersMatch) {
  for (const int width : kWidths) {
    const Tensor x = random_tensor(5, width);
    EXPECT_LT(error(ops->power(x), reference->power(x)), kTolerance);
    EXPECT_LT(error(ops->magnitude(x), reference->magnitude(x)), kTolerance);
  }
}

TEST_P(Rows, HeadsTurnByTheirPositions) {
  const Rotary quarter_turn{ops->constant(std::array{std::numbers::pi_v<float> / 2}, 1), 2};
  const Tensor unit = ops->upload(std::array{1.0F, 0.0F, 5.0F}, 3);
  ops->rotate_heads(unit, 3, ops->rotary_angles(quarter_turn, ops->upload_table(std::array{1})));
  EXPECT_LT(relative_error(values(unit), std::array{0.0F, 2.0F, 5.0F}), kTolerance);

  const Norm norm{.scale = random_vector(48), .centered = false};
  for (const int frequencies : {5, 24}) {
    const Tensor angles = ops->rotary_angles({random_vector(frequencies)}, ops->upload_table(std::array{0, 7, 900}));
    const Tensor x = random_tensor(3, 96);
    const Tensor expected = reference->upload(values(x), 96);
    ops->rotate_heads(x, 48, angles, frequencies == 5 ? nullptr : &norm);
    reference->rotate_heads(expected, 48, angles, frequencies == 5 ? nullptr : &norm);
    EXPECT_LT(error(x, expected), kTolerance);
  }
}

TEST_P(Rows, RecurrencesCarryTheirStates) {
  for (const bool tiled : {false, true}) {
    const DeltaRule rule{
        2, 4, 20, 70, tiled, ops->constant(std::array{-0.01F, -0.3F, -1.0F, -16.0F}, 4), random_vector(4)};
    constexpr int kChannels = 2 * 2 * 20 + 4 * 70;
    const Tensor filter = random_tensor(4, kChannels);
    const Buffer states = ops->zeros(4, 3 * kChannels + rule.state_size());
    for (const int rows : {1, 9, 2}) {
      const Tensor x = random_tensor(rows + 1, kChannels);
      const Tensor gates = random_tensor(rows + 1, 8, 2);
      const auto run = [&](Ops& on, int state) {
        const auto table = on.upload_table(std::array{RecurrentSequence{0, rows, states.row(state)},
                                                      RecurrentSequence{rows, 1, states.row(state + 1)}});
        return on.delta_rule(on.causal_conv(x, filter, {table}), gates, rule, {table, 3 * kChannels});
      };
      EXPECT_LT(error(run(*ops, 0), run(*reference, 2)), kTolerance);
    }
  }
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
  EXPECT_EQ(actual.drawn.token, expected.drawn.token);
  EXPECT_EQ(actual.drawn.logit, expected.drawn.logit);
  EXPECT_THAT(actual.log_total, testing::FloatNear(expected.log_total, 1e-4F));
  EXPECT_THAT(actual.tempered_log_total, testing::FloatNear(expected.tempered_log_total, 1e-4F));
}

TEST_P(Rows, LogitSummariesMatch) {
  constexpr int kTokens = 1001;
  const Tensor logits = random_tensor(3, kTokens, 3);
  logits.row(0)[40] = logits.row(0)[700] = 20;
  logits.row(1)[5] = std::numeric_limits<float>::quiet_NaN();
  logits.row(1)[500] = std::numeric_limits<float>::infinity();
  std::vector<std::uint32_t> masks(64);  // A random one, then one that allows nothing.
  std::generate_n(masks.begin(), 32, std::ref(random));
  std::vector<LogitQuery> queries{{.end = kTokens, .top = 3}, {.row = 1, .end = kTokens}, {.begin = 32, .end = 32}};
  for (int i = 0; i < 100; ++i) {
    const int begin = pick(0, kTokens - 1);
    queries.push_back({i % 3, begin, pick(begin, kTokens), std::array{-1, 0, 0, 32}[i % 4],
                       pick(1, LogitQuery::kMaxTop), 0.3F * static_cast<float>(i % 5),
                       static_cast<float>(pick(0, 999)) / 1000});
  }
  const auto actual = ops->summarize(logits, ops->upload_table(queries), ops->upload_table(masks));
  const auto expected = reference->summarize(logits, ops->upload_table(queries), ops->upload_table(masks));
  for (int i = 0; i < expected.size; ++i) {
    SCOPED_TRACE(i);
    expect_same_summary(actual[i], expected[i]);
  }
}

TEST_P(Rows, AScopeGivesItsMemoryBack) {
  const auto first_temporary = [this] {
    const ScratchScope scratch(*ops);
    return ops->temporary(100, 100).data;
  };
  EXPECT_EQ(first_temporary(), first_temporary());
}

TEST_ON_EVERY_TARGET(Rows);

TEST(CpuOps, NamesTheTargetsItHas) { EXPECT_ERROR(make_cpu_ops({.target = "mmx"}), cpu_targets().back()); }

}  // namespace
}  // namespace myna::test
