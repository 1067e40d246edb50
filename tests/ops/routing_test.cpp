#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "ops/every_target.h"
#include "ops/expert_ranking.h"
#include "support/random_weights.h"

namespace myna::test {
namespace {

constexpr int kExperts = 12;
constexpr int kRoutings = 24;

// Every mix of scoring, bias, renormalizing, scales and groups.
Routing make_routing(Ops& ops, std::mt19937& random, int index) {
  const auto row = [&](float deviation) { return ops.constant(random_floats(random, kExperts, deviation), kExperts); };
  Routing routing{.active = random_int(random, 1, 4), .renormalize = index / 3 % 2 == 0};
  if (index % 3 > 0) routing.scoring = Routing::Scoring::sigmoid;
  if (index % 3 == 2) routing.bias = row(0.3F);
  if (index / 6 % 2 == 1) routing.scales = row(2);
  if (index / 12 == 1) {
    routing.groups = random_int(random, 3, 4);
    routing.active_groups = 2;
  }
  return routing;
}

// Whether `values[index]` is among the `count` largest.
bool is_among_best(const std::vector<double>& values, int index, int count) {
  return std::ranges::count_if(values, [&](double other) { return other > values[index]; }) < count;
}

// Each expert's share, as DeepSeek's papers state it: with whole vectors of scores, and masks.
std::vector<double> plain_shares(const std::vector<float>& logits, const Routing& routing) {
  const bool is_softmax = routing.scoring == Routing::Scoring::softmax;
  double total = 0;
  for (const double logit : logits) total += std::exp(logit);
  std::vector<double> scores(kExperts), biased(kExperts), merits(routing.groups), shares(kExperts);
  for (int i = 0; i < kExperts; ++i) {
    const double power = std::exp(double{logits[i]});
    scores[i] = power / (is_softmax ? total : 1 + power);
    biased[i] = scores[i] + (routing.bias.empty() ? 0 : routing.bias.data[i]);
  }
  const int size = kExperts / routing.groups;
  for (int group = 0; group < routing.groups; ++group) {
    std::vector own(biased.begin() + group * size, biased.begin() + (group + 1) * size);
    std::ranges::sort(own, std::greater());
    merits[group] = own[0] + (is_softmax ? 0 : own[1]);
  }
  for (int i = 0; i < kExperts; ++i) biased[i] -= is_among_best(merits, i / size, routing.active_groups) ? 0 : 1000;
  for (int i = 0; i < kExperts; ++i) shares[i] = is_among_best(biased, i, routing.active) ? scores[i] : 0;
  const double divisor = routing.renormalize ? std::reduce(shares.begin(), shares.end()) : 1;
  for (int i = 0; i < kExperts; ++i) shares[i] *= (routing.scales.empty() ? 1 : routing.scales.data[i]) / divisor;
  return shares;
}

TEST(RouteRow, MatchesThePlainFormula) {
  const auto ops = make_reference_ops();
  std::mt19937 random(5);
  std::vector<RankedExpert> ranking(kExperts);
  for (int round = 0; round < 20 * kRoutings; ++round) {
    const Routing routing = make_routing(*ops, random, round % kRoutings);
    const std::vector<float> logits = random_floats(random, kExperts, 2);
    route_row(logits.data(), routing, ranking);
    std::vector<double> shares(kExperts);
    for (const auto [expert, share] : std::span(ranking).first(routing.active)) shares[expert] = share;
    ASSERT_THAT(shares, testing::Pointwise(testing::DoubleNear(1e-5), plain_shares(logits, routing))) << round;
  }
}

TEST(RouteRow, TakesTheFirstOfEqualsAndNaNLast) {
  const std::vector logits{std::nanf(""), 1.0F, 3.0F, 1.0F, 1.0F, 0.0F};
  std::vector<RankedExpert> ranking(logits.size());
  for (const auto scoring : {Routing::Scoring::softmax, Routing::Scoring::sigmoid}) {
    route_row(logits.data(), {.active = 3, .scoring = scoring}, ranking);
    EXPECT_THAT((std::array{ranking[0].expert, ranking[1].expert, ranking[2].expert}), testing::ElementsAre(2, 1, 3));
    EXPECT_NEAR(ranking[0].weight + ranking[1].weight + ranking[2].weight, 1, 1e-6);
  }
}

class Mixtures : public EveryTarget {
 protected:
  Linear random_layer(ElementType type, int outputs, int inputs) {
    const RandomWeights weights(random, type, outputs, inputs);
    return {ops->pack({{&weights.tensor(), 1}, Precision::f16}), random_vector(outputs)};
  }

  // Also checks that the last row keeps its bits alone.
  Tensor mix(const Experts& experts, int rows, int width, float deviation) {
    const Tensor x = random_tensor(rows, width, deviation);
    const Tensor scores = random_tensor(rows, static_cast<int>(experts.all.size()), 2);
    const Buffer alone = ops->zeros(1, width);
    const Tensor sum = strided(std::vector(rows * width, 0.0F), width);
    ops->add_experts(sum, x, scores, experts);
    ops->add_experts(alone, x.slice_rows(rows - 1, 1), scores.slice_rows(rows - 1, 1), experts);
    EXPECT_EQ(values(alone), values(sum.slice_rows(rows - 1, 1)));
    return sum;
  }
};

TEST_P(Mixtures, EveryRoutingMatches) {
  for (int index = 0; index < kRoutings; ++index) {
    const auto mixture = [&] {
      Experts experts{.routing = make_routing(*ops, random, index)};
      for (int i = 0; i < kExperts; ++i) {
        experts.all.push_back({random_layer(ElementType::f16, 16, 32), random_layer(ElementType::f16, 16, 32),
                               random_layer(ElementType::f16, 32, 16)});
      }
      return mix(experts, 5, 32, 1);
    };
    EXPECT_LT(error_of(mixture), on_gpu() ? 1e-3 : 1e-5) << index;
  }
}

// The inputs are large enough for gpt-oss's clamps to matter.
TEST_P(Mixtures, BiasedExpertsMatchWithAnyActivationAndTypes) {
  using enum ElementType;
  for (const Activation activation : {Activation::clamped_swish, Activation::relu_squared, Activation::gelu_tanh}) {
    for (const auto& [gate, up] : {std::pair(f16, f16), {mxfp4, mxfp4}, {q4_0, q8_0}}) {
      const auto mixture = [&] {
        Experts experts{.routing = {.active = 2}};
        for (int i = 0; i < 3; ++i)
          experts.all.push_back(
              {random_layer(gate, 64, 96), random_layer(up, 64, 96), random_layer(up, 96, 64), activation});
        return mix(experts, 9, 96, 6);
      };
      const double tolerance = on_gpu() ? 2e-3 : gate == f16 ? 1e-5 : 0.05;
      EXPECT_LT(error_of(mixture), tolerance) << static_cast<int>(activation) << ", " << traits(gate).name;
    }
  }
}

TEST_ON_EVERY_TARGET(Mixtures);

}  // namespace
}  // namespace myna::test
