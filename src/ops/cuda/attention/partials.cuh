#pragma once

#include <cmath>

#include "ops/cuda/attention/reading.cuh"

// How the parts of a query's attention, which several warps or blocks have worked out, become one.
namespace myna::cuda {

// Softmax attention of one query over some of its keys. Scores are in bits.
template <int kSize>
struct Partial {
  alignas(16) float sums[kSize];  // Of the values, each weighted by 2^(score - largest).
  Vector<float, 2> largest_and_total;
};

// Four channels of a Partial.
struct FourSums {
  // The result, if these are all of the query's keys.
  __device__ Four mean(float sink) const {
    const float factor = fast_divide(1, largest_and_total[1] + fast_exp2(sink - largest_and_total[0]));
    return {sums[0] * factor, sums[1] * factor, sums[2] * factor, sums[3] * factor};
  }

  Four sums{};
  Vector<float, 2> largest_and_total{{kNoScore, 0}};
};

// Loads all parts before it uses any. An empty part changes no bit.
template <int kParts, class Load>
__device__ FourSums merge(const Load& load) {
  std::array<FourSums, kParts> parts;
  float largest = kNoScore;
#pragma unroll
  for (int i = 0; i < kParts; ++i) parts[i] = load(i);
#pragma unroll
  for (int i = 0; i < kParts; ++i) largest = std::max(largest, parts[i].largest_and_total[0]);
  FourSums all{.largest_and_total = {{largest, 0}}};
#pragma unroll
  for (int i = 0; i < kParts; ++i) {
    const float weight = fast_exp2(parts[i].largest_and_total[0] - largest);
#pragma unroll
    for (int j = 0; j < 4; ++j) all.sums[j] = std::fma(parts[i].sums[j], weight, all.sums[j]);
    all.largest_and_total[1] = std::fma(parts[i].largest_and_total[1], weight, all.largest_and_total[1]);
  }
  return all;
}

}  // namespace myna::cuda
