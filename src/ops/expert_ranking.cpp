#include "ops/expert_ranking.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace myna {
namespace {

float rankable(float logit) { return std::fmax(logit, -1e30F); }  // NaN comes last.

float sigmoid_score(float logit) { return 1 / (1 + std::exp(-rankable(logit))); }

void put_best_first(std::span<RankedExpert> ranking, int count) {
  std::ranges::partial_sort(ranking, ranking.begin() + count, {},
                            [](const RankedExpert& one) { return std::pair(-one.weight, one.expert); });
}

// Puts the experts of all but the best groups last.
void pass_over_groups(const Routing& routing, std::span<RankedExpert> ranking) {
  const std::size_t size = ranking.size() / routing.groups;
  const auto group = [&](int index) { return ranking.subspan(index * size, size); };
  const auto merit = [&](int index) {
    return group(index)[0].weight + (routing.scoring == Routing::Scoring::sigmoid ? group(index)[1].weight : 0);
  };
  for (int index = 0; index < routing.groups; ++index) put_best_first(group(index), 2);
  for (int left = routing.groups; left > routing.active_groups; --left) {
    int worst = -1;
    for (int index = 0; index < routing.groups; ++index) {
      if (!std::isinf(group(index)[0].weight) && (worst < 0 || merit(index) <= merit(worst))) worst = index;
    }
    if (worst < 0) return;
    for (RankedExpert& one : group(worst)) one.weight = -std::numeric_limits<float>::infinity();
  }
}

}  // namespace

// Where nothing is added to the scores, the logits give the same order, and tell apart scores that have saturated.
void rank_experts(const float* logits, const Routing& routing, std::span<const float> bias,
                  std::span<RankedExpert> ranking) {
  const bool by_sigmoid = routing.scoring == Routing::Scoring::sigmoid && (!bias.empty() || routing.groups > 1);
  for (int expert = 0; expert < std::ssize(ranking); ++expert) {
    const float weight =
        by_sigmoid ? sigmoid_score(logits[expert]) + (bias.empty() ? 0 : bias[expert]) : logits[expert];
    ranking[expert] = {expert, rankable(weight)};
  }
  if (routing.groups > 1) pass_over_groups(routing, ranking);
  put_best_first(ranking, routing.active);
}

void route_row(const float* logits, const Routing& routing, std::span<RankedExpert> ranking) {
  rank_experts(logits, routing, {routing.bias.data, static_cast<std::size_t>(routing.bias.columns)}, ranking);
  const bool is_softmax = routing.scoring == Routing::Scoring::softmax;
  const float largest = rankable(logits[ranking[0].expert]);
  const auto score = [&](int expert) {
    return is_softmax ? std::exp(rankable(logits[expert]) - largest) : sigmoid_score(logits[expert]);
  };
  const std::span active = ranking.first(routing.active);
  float total = 1;
  if (routing.renormalize || is_softmax) {
    total = 1e-20F;  // Every sigmoid may be 0.
    for (const RankedExpert& one : routing.renormalize ? active : ranking) total += score(one.expert);
  }
  for (RankedExpert& one : active)
    one.weight = score(one.expert) / total * (routing.scales.empty() ? 1 : routing.scales.data[one.expert]);
}

}  // namespace myna
