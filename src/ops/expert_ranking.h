#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

namespace myna {

inline float rankable(float score) { return std::fmax(score, -1e30F); }  // NaN comes last.

// Fills `ranking` with all experts, of which the first `active` are the best in order. A tie goes to the lower number.
inline void rank_experts(const float* scores, int active, std::span<int> ranking) {
  std::iota(ranking.begin(), ranking.end(), 0);
  std::ranges::partial_sort(ranking, ranking.begin() + active, {},
                            [&](int expert) { return std::pair(-rankable(scores[expert]), expert); });
}

}  // namespace myna
