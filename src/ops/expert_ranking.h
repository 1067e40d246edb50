#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "ops/operands.h"

namespace myna {

inline float rankable(float score) { return std::fmax(score, -1e30F); }  // NaN comes last.

// Fills `ranking` with all experts, of which the first `active` are the best in order. A tie goes to the lower number.
inline void rank_experts(const float* scores, int active, std::span<int> ranking) {
  std::iota(ranking.begin(), ranking.end(), 0);
  std::ranges::partial_sort(ranking, ranking.begin() + active, {},
                            [&](int expert) { return std::pair(-rankable(scores[expert]), expert); });
}

// Ranks the experts in that way, and gives each active one its share of the row's output.
inline void route_row(const float* scores, const Experts& experts, std::span<int> ranking, float* shares) {
  rank_experts(scores, experts.active, ranking);
  const auto weight = [&](int rank) {
    return std::exp(rankable(scores[ranking[rank]]) - rankable(scores[ranking[0]]));
  };
  float total = 0;
  for (int rank = 0; rank < (experts.renormalize ? experts.active : std::ssize(ranking)); ++rank) total += weight(rank);
  for (int rank = 0; rank < experts.active; ++rank) shares[rank] = weight(rank) / total;
}

}  // namespace myna
