#include <cmath>

#include "blocks/block.h"
#include "ops/cpu/cpu_ops.h"
#include "quantize/calibration/allocation.h"
#include "quantize/calibration/calibrated_rounding.h"
#include "quantize/calibration/error_feedback.h"
#include "quantize/calibration/importances.h"
#include "quantize/calibration/type_choice.h"
#include "quantize/evaluation/predictions.h"
#include "support/files.h"
#include "support/numbers.h"

namespace myna::test {
namespace {

using enum ElementType;
using Floats = std::vector<float>;

constexpr int kColumns = 512, kRows = 24, kInputs = 2048;

// Each channel follows one that lies far from it, so errors have to cross groups and panels to cancel.
Floats correlated_inputs(std::mt19937& random, int rows = kInputs) {
  Floats x = random_floats(random, rows * kColumns);
  for (int i = 0; i < std::ssize(x); ++i) {
    if (i % kColumns >= 67) x[i] = 0.3F * x[i] + 0.95F * x[i - 67];
  }
  return x;
}

Covariance covariance_of(Ops& ops, std::span<const float> inputs) {
  CovarianceSum sum(ops, kColumns);
  for (std::size_t at = 0; at < inputs.size(); at += 100 * kColumns)
    sum.add(inputs.subspan(at, std::min<std::size_t>(100 * kColumns, inputs.size() - at)));
  return sum.finish();
}

SourceTensor tensor_of(const std::string& name, const Floats& values) {
  return {.name = name,
          .shape = {std::ssize(values) / kColumns, kColumns},
          .read = [values](std::int64_t row,
                           std::span<float> to) { std::copy_n(&values[row * kColumns], to.size(), to.begin()); },
          .is_roundable = true};
}

Floats decoded(ElementType type, const std::vector<std::byte>& bytes) {
  return decode_values({type, {kRows, kColumns}, bytes});
}

std::vector<std::byte> fed_back(int threads, const Floats& weights, const Floats& inputs, ElementType type) {
  const auto ops = make_cpu_ops({.threads = threads});
  ThreadPool pool(threads);
  const FeedbackPlan plan(*ops, covariance_of(*ops, inputs), block_form(type).group);
  return round_with_feedback(*ops, pool, tensor_of("w", weights), type, plan, ScaleSearch::wide);
}

TEST(Covariance, IsTheSumOfOuterProducts) {
  std::mt19937 random(1);
  const Floats x = correlated_inputs(random, 333);
  const Covariance found = covariance_of(*make_cpu_ops({.threads = 1}), x);
  EXPECT_EQ(found.rows, 333);
  for (int round = 0; round < 500; ++round) {
    const int i = random_int(random, 0, kColumns - 1),
              j = round % 2 ? (i + 67) % kColumns : random_int(random, 0, kColumns - 1);
    double sum = 0;
    for (int row = 0; row < 333; ++row) sum += x[row * kColumns + i] * x[row * kColumns + j];
    ASSERT_NEAR(found.at(i, j), sum, 2);
  }
}

TEST(ErrorFeedback, LowersTheOutputErrorOnNewInputsForEveryType) {
  std::mt19937 random(2);
  const Floats weights = random_floats(random, kRows * kColumns, 0.05F);
  const Floats seen = correlated_inputs(random), unseen = correlated_inputs(random, 256);
  const auto ops = make_cpu_ops({.threads = 1});
  const auto outputs = [&](const Floats& matrix) {
    return ops->download(ops->linear(ops->upload(unseen, kColumns), pack_rows(*ops, matrix, kColumns, Precision::f32)));
  };
  for (const ElementType type :
       {q4_0, q4_1, q5_0, q5_1, q8_0, q2_k, q3_k, q4_k, q5_k, q6_k, iq4_nl, iq4_xs, tq1_0, tq2_0}) {
    std::vector<std::byte> alone(byte_count(type, std::ssize(weights)));
    encode_values(type, weights, alone.data(), {.search = ScaleSearch::exact});
    EXPECT_LT(relative_error(outputs(decoded(type, fed_back(1, weights, seen, type))), outputs(weights)),
              0.75 * relative_error(outputs(decoded(type, alone)), outputs(weights)))
        << traits(type).name;
  }
}

TEST(ErrorFeedback, GivesTheSameBytesOnAnyNumberOfThreads) {
  std::mt19937 random(3);
  const Floats weights = random_floats(random, kRows * kColumns), inputs = correlated_inputs(random);
  EXPECT_EQ(fed_back(1, weights, inputs, q4_k), fed_back(3, weights, inputs, q4_k));
}

TEST(ErrorFeedback, StaysNearTheWeightsWhateverTheInputs) {
  std::mt19937 random(4);
  const Floats weights = random_floats(random, kRows * kColumns);
  Floats one_channel(300 * kColumns);
  for (int row = 0; row < 300; ++row) one_channel[row * kColumns + 5] = 1e6F;
  for (const Floats& inputs :
       {Floats(), Floats(kColumns, 0), Floats(3000 * kColumns, 1), correlated_inputs(random, 3), one_channel}) {
    for (const ElementType type : {q4_0, q4_k})
      EXPECT_LT(relative_error(decoded(type, fed_back(1, weights, inputs, type)), weights), 0.3) << inputs.size();
  }
  for (const float size : {0.0F, 1e-30F, 1e30F}) {
    Floats scaled = weights;
    for (float& value : scaled) value *= size;
    for (const ElementType type : {q4_0, q5_1, q3_k, q4_k})
      EXPECT_LE(relative_error(decoded(type, fed_back(1, scaled, correlated_inputs(random, 600), type)), scaled), 1.01);
  }
}

// Two matrices read the same input. The logits are the first one's output, plus a tenth of the second's.
class TwoLayers : public Workload {
 public:
  explicit TwoLayers(Ops& ops) : ops_(ops) {
    std::mt19937 random(5);
    inputs = correlated_inputs(random, 600);
    for (const char* name : {"blk.0.loud.weight", "blk.0.quiet.weight"}) {
      const Floats values = random_floats(random, kRows * kColumns, 0.05F);
      model.tensors.push_back(tensor_of(name, values));
      const StoredTensor stored = stored_floats(values, {kRows, kColumns});
      layers_.push_back({ops.pack({.parts = {&stored, 1}, .origins = {{name, 0, kRows}}})});
    }
  }

  int samples() const override { return 1; }
  void run(int /*sample*/, int /*stage*/) override {
    ++runs;
    probe();
  }
  Tensor probe() override {
    const Tensor x = ops_.upload(inputs, kColumns), sum = ops_.linear(x, layers_[1]);
    ops_.scale(sum, 0.1F);
    ops_.add_linear(sum, x, layers_[0]);
    return sum;
  }

  SourceModel model;
  Floats inputs;
  int runs = 0;

 private:
  Ops& ops_;
  std::vector<Linear> layers_;
};

TEST(Calibration, RunsAgainForWhatDoesNotFitInMemory) {
  const auto ops = make_cpu_ops({.threads = 1});
  ThreadPool pool(1);
  TwoLayers roomy(*ops), tight(*ops);
  const Rounding once = calibrated_rounding(*ops, pool, roomy, roomy.model, {q4_0, q3_k});
  const Rounding twice = calibrated_rounding(*ops, pool, tight, tight.model, {q4_0, q3_k}, {.memory = 1});
  EXPECT_EQ(roomy.runs, 1);
  EXPECT_EQ(tight.runs, 2);
  for (const SourceTensor& tensor : roomy.model.tensors)
    EXPECT_THAT(once.encode(tensor, q4_0),
                testing::AllOf(testing::Not(testing::IsEmpty()), twice.encode(tensor, q4_0)));
}

TEST(Calibration, GivesTheSensitiveMatrixMoreBits) {
  const auto ops = make_cpu_ops({.threads = 1});
  ThreadPool pool(1);
  TwoLayers layers(*ops);
  const ImportanceMatrix importance = measure_importances(*ops, layers, layers.model, 1);
  double squares = 0;
  for (int row = 0; row < 600; ++row) squares += std::pow(layers.inputs[row * kColumns + 9], 2);
  EXPECT_NEAR(importance.entries.at("blk.0.loud.weight").mean_squares()[9], squares / 600, 1e-4);

  const Sensitivities found = measure_sensitivities(*ops, layers, layers.model, importance);
  EXPECT_NEAR(found.at("blk.0.loud.weight") / found.at("blk.0.quiet.weight"), 100, 35);

  const std::int64_t bytes = gguf_size(layers.model, {q5_k, q5_k});
  const TensorTypes types = types_for_size(pool, layers.model, {q4_0, q4_0}, bytes, importance, found);
  EXPECT_GT(block_form(types[0]).bits, block_form(types[1]).bits);
  EXPECT_LE(gguf_size(layers.model, types), bytes);
  EXPECT_ERROR(require_reachable(layers.model, types, 1000), "needs at least");
}

TEST(Calibration, GivesAnOutputLayerWithHugeInputsShortBlocks) {
  SourceModel model;
  ImportanceMatrix importance;
  for (const char* name : {"output.weight", "blk.0.ffn_up.weight", "token_embd.weight"}) {
    model.tensors.push_back(tensor_of(name, Floats(kColumns)));
    importance.entries[name] = {Floats(kColumns, 1), {1}};
  }
  importance.entries["output.weight"].sums[3] = importance.entries["blk.0.ffn_up.weight"].sums[3] = 1e5F;
  TensorTypes types(3, q6_k);
  protect_output(model, importance, types);
  EXPECT_EQ(types, (TensorTypes{q5_1, q6_k, q6_k}));
}

TEST(Allocation, FitsTheBudgetAndLeavesNoGainThatFits) {
  std::mt19937 random(6);
  for (int round = 0; round < 200; ++round) {
    std::vector<std::vector<SizedLoss>> menus(random_int(random, 1, 6));
    for (auto& menu : menus) {
      menu = {{1, 100}};
      for (int i = 0; i < 4; ++i) menu.push_back({random_int(random, 2, 30), 1.0 * random_int(random, 0, 120)});
    }
    std::int64_t left = random_int(random, 6, 100);
    const std::vector<int> chosen = allocate_bytes(menus, left);
    for (std::size_t m = 0; m < menus.size(); ++m) left -= menus[m][chosen[m]].bytes;
    ASSERT_GE(left, 0);
    for (std::size_t m = 0; m < menus.size(); ++m) {
      const SizedLoss& taken = menus[m][chosen[m]];
      for (const SizedLoss& other : menus[m])
        ASSERT_FALSE(other.loss < taken.loss && other.bytes - taken.bytes <= left);
    }
  }
}

TEST(Importances, FollowEachRowToItsExperts) {
  std::mt19937 random(7);
  const auto ops = make_cpu_ops({.threads = 1});
  Experts experts{.routing = {.active = 1}};
  for (int i = 0; i < 3; ++i) {
    const auto layer = [&](std::string_view kind) {
      const Floats values = random_floats(random, 4);
      const StoredTensor stored = stored_floats(values, {2, 2});
      return Linear{ops->pack(
          {.parts = {&stored, 1}, .origins = {{fmt::format("blk.0.mlp.experts.{}.{}_proj.weight", i, kind)}}})};
    };
    experts.all.push_back({layer("gate"), layer("up"), layer("down")});
  }
  ImportanceMatrix found;
  ops->observe_linear_inputs([&](const PackedMatrix& weights, Tensor input) {
    add_importances(weights, input.rows > 0 ? ops->download(input) : Floats(), found);
  });
  ops->add_experts(ops->zeros(3, 2), ops->upload(Floats{1, 2, 3, 4, 5, 6}, 2),
                   ops->upload(Floats{0, 1, 0, 1, 0, 0, 0, 1, 0}, 3), experts);
  EXPECT_EQ(found.entries.at("blk.0.ffn_up_exps.weight").sums, (Floats{9, 16, 26, 40, 0, 0}));
  EXPECT_EQ(found.entries.at("blk.0.ffn_down_exps.weight").counts, (Floats{1, 2, 0}));

  merge_importances({.entries = {{"blk.0.ffn_up_exps.weight", {Floats(6, 1), {4}}}}}, found);
  EXPECT_EQ(found.entries.at("blk.0.ffn_up_exps.weight").counts, (Floats{5, 6, 4}));
  EXPECT_ERROR(merge_importances({.entries = {{"blk.0.ffn_up_exps.weight", {{1}, {1}}}}}, found), "another has 1");
}

TEST(Predictions, GiveSurpriseAndDivergence) {
  const auto ops = make_cpu_ops({.threads = 1});
  const Predictions p(*ops, ops->upload(Floats{std::log(3.0F) - 90, -90, -HUGE_VALF}, 3));
  const Predictions q(*ops, ops->upload(Floats{0, std::log(4.0F), -HUGE_VALF}, 3));
  EXPECT_NEAR(p.surprise(0, 1), std::log(4), 1e-4);
  EXPECT_NEAR(p.divergence_of(q, 0), 0.75 * std::log(0.75 / 0.2) + 0.25 * std::log(0.25 / 0.8), 1e-4);
  EXPECT_EQ(p.divergence_of(p, 0), 0);
  EXPECT_EQ(q.likeliest(0), 1);
}

TEST(Predictions, MayDifferOnlyInTokensThatCannotOccur) {
  const auto ops = make_cpu_ops({.threads = 1});
  const Predictions plain(*ops, ops->upload(Floats{0, 1}, 2));
  const Predictions padded(*ops, ops->upload(Floats{0, 1, -HUGE_VALF}, 3));
  const Predictions larger(*ops, ops->upload(Floats{0, 1, 2}, 3));
  EXPECT_NEAR(padded.divergence_of(plain, 0), 0, 1e-5);
  EXPECT_NEAR(plain.divergence_of(padded, 0), 0, 1e-5);
  EXPECT_ERROR(plain.divergence_of(larger, 0), "has 3 tokens, expected the reference's 2");
  EXPECT_ERROR(larger.divergence_of(plain, 0), "has 2 tokens, expected the reference's 3");
}

}  // namespace
}  // namespace myna::test
