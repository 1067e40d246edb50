#include <array>
#include <cmath>
#include <functional>

#include "ops/every_target.h"

namespace myna::test {
namespace {

constexpr double kTolerance = 3e-6;

// An op with its parameters. A row of its input holds all that it reads of one token.
struct RecurrentOp {
  int columns, state_floats;
  std::function<Tensor(Tensor, const RecurrentBatch&)> run;
};

class Recurrences : public EveryTarget {
 protected:
  static constexpr int kOffset = 5;  // The layer's state starts here, at no particular alignment.

  // Two sequences go through chunks of several lengths, against the reference. The first sequence must give the same
  // bits alone, both in one chunk and row by row.
  void check(const std::function<RecurrentOp()>& make) {
    constexpr std::array kChunks{1, 9, 37, 2, 3};
    constexpr int kRows = 52;
    const auto [actual, expected] = on_both([&] {
      const RecurrentOp op = make();
      const Tensor input = random_tensor(kRows, op.columns);
      const Buffer states = ops->zeros(2, kOffset + op.state_floats);
      std::vector<float> first, second;
      for (int done = 0; const int rows : kChunks) {
        const Tensor both = random_tensor(rows + 1, op.columns);
        ops->copy(input.slice_rows(std::exchange(done, done + rows), rows), both.slice_rows(1, rows));
        const std::array sequences{RecurrentSequence{0, 1, states.row(1)}, RecurrentSequence{1, rows, states.row(0)}};
        const Tensor out = op.run(both, {ops->upload_table(sequences), kOffset});
        append(out.slice_rows(1, rows), first);
        append(out.slice_rows(0, 1), second);
      }
      for (const int length : {1, kRows}) EXPECT_TRUE(alone(op, input, length) == first) << "in chunks of " << length;
      return std::array{first, second, values(states)};
    });
    for (std::size_t i = 0; i < actual.size(); ++i) EXPECT_LT(relative_error(actual[i], expected[i]), kTolerance) << i;
  }

  Buffer decay_rates(int rows, int columns) {
    std::vector<float> rates = random_floats(random, rows * columns, 2);
    for (float& rate : rates) rate = -std::exp(rate - 1);
    return ops->constant(rates, columns);
  }

  void check_scan(int heads, int head_size, int state_size, int groups, bool has_own_rates) {
    SCOPED_TRACE(fmt::format("{} heads of size {}, states of {}", heads, head_size, state_size));
    check([&] {
      const StateSpace space{heads,
                             head_size,
                             state_size,
                             groups,
                             decay_rates(has_own_rates ? state_size : 1, heads),
                             random_vector(heads),
                             random_vector(heads)};
      const int channels = space.channels(), shared = 2 * groups * state_size;
      return RecurrentOp{channels + heads + shared, state_size * channels,
                         [=, this](Tensor x, const RecurrentBatch& batch) {
                           return ops->selective_scan(x.slice_columns(0, channels), x.slice_columns(channels, heads),
                                                      x.slice_columns(channels + heads, shared), space, batch);
                         }};
    });
  }

 private:
  void append(Tensor x, std::vector<float>& all) const { std::ranges::copy(values(x), std::back_inserter(all)); }

  std::vector<float> alone(const RecurrentOp& op, Tensor input, int length) {
    const Buffer state = ops->zeros(1, kOffset + op.state_floats);
    const Tensor copy = strided(values(input), input.columns);
    std::vector<Tensor> outputs;
    for (int first = 0; first < input.rows; first += length) {
      const auto table = ops->upload_table(std::array{RecurrentSequence{0, length, state.data}});
      outputs.push_back(op.run(copy.slice_rows(first, length), {table, kOffset}));
    }
    std::vector<float> all;
    for (const Tensor out : outputs) append(out, all);
    return all;
  }
};

TEST_P(Recurrences, CausalConvolutionsMatchInAnyChunks) {
  using enum Activation;
  for (const auto& [taps, activation] : {std::pair(4, silu), {3, none}, {2, gelu_tanh}, {1, relu_squared}}) {
    check([&] {
      const DepthwiseFilter filter{random_buffer(taps, 70), taps == 3 ? Buffer() : random_vector(70)};
      return RecurrentOp{70, (taps - 1) * 70, [=, this](Tensor x, const RecurrentBatch& batch) {
                           return ops->causal_conv(x, filter, activation, batch);
                         }};
    });
  }
}

TEST_P(Recurrences, TheDeltaRuleMatchesInAnyChunks) {
  for (const bool tiled : {false, true}) {
    check([&] {
      const int size = tiled ? 24 : 132;  // A GPU has one kernel up to 128, and one beyond.
      const DeltaRule rule{
          2, 4, size, 70, tiled, ops->constant(std::array{-0.01F, -0.3F, -1.0F, -16.0F}, 4), random_vector(4)};
      const int channels = 2 * 2 * size + 4 * 70;
      return RecurrentOp{channels + 8, rule.state_size(), [=, this](Tensor x, const RecurrentBatch& batch) {
                           return ops->delta_rule(x.slice_columns(0, channels), x.slice_columns(channels, 8), rule,
                                                  batch);
                         }};
    });
  }
}

TEST_P(Recurrences, MambasScanMatchesInAnyChunks) {
  check_scan(150, 1, 16, 1, /*has_own_rates=*/true);
  check_scan(22, 1, 5, 2, /*has_own_rates=*/true);
  check_scan(9, 1, 4, 1, /*has_own_rates=*/false);
}

TEST_P(Recurrences, Mamba2sScanMatchesInAnyChunks) {
  check_scan(2, 64, 128, 1, /*has_own_rates=*/false);
  check_scan(6, 27, 7, 2, /*has_own_rates=*/false);
  check_scan(1, 8, StateSpace::kMaxStateSize, 1, /*has_own_rates=*/false);
  check_scan(40, 40, 2, 1, /*has_own_rates=*/false);
}

// The state starts as zeros and b, c and x are 1, so the output is the step.
TEST_P(Recurrences, TheScansStepIsASoftplusAtAnySize) {
  const std::array steps{-30.0F, -9.0F, -1.0F, 0.0F, 0.5F, 20.0F, 200.0F};
  const StateSpace space{7, 1, 1, 1, decay_rates(1, 7), ops->zeros(1, 7), ops->zeros(1, 7)};
  const Tensor ones = ops->upload(std::vector(7, 1.0F), 7);
  const Buffer state = ops->zeros(1, 7);
  const auto table = ops->upload_table(std::array{RecurrentSequence{0, 1, state.data}});
  const auto out = values(ops->selective_scan(ones, ops->upload(steps, 7), ones.slice_columns(0, 2), space, {table}));
  for (std::size_t i = 0; i < steps.size(); ++i) EXPECT_NEAR(out[i] / std::log1p(std::exp(double{steps[i]})), 1, 1e-5);
}

TEST_P(Recurrences, RwkvMatchesInAnyChunks) {
  for (const auto& [heads, size] : {std::pair(2, 64), {3, 10}, {1, RwkvRule::kMaxHeadSize}}) {
    SCOPED_TRACE(size);
    check([&] {
      const int channels = heads * size;
      const RwkvRule rule{size,
                          random_vector(channels),
                          random_vector(channels),
                          random_vector(channels),
                          {random_vector(channels), random_vector(channels), 64e-5F}};
      return RecurrentOp{5 * channels, channels * size, [=, this](Tensor x, const RecurrentBatch& batch) {
                           const auto [receptances, keys, values, decays, rates] = x.split_columns<5>();
                           return ops->rwkv({receptances, keys, values, decays, rates}, rule, batch);
                         }};
    });
  }
}

TEST_ON_EVERY_TARGET(Recurrences);

}  // namespace
}  // namespace myna::test
