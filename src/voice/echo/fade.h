#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace myna::voice {

// The samples, faded in and out over `length` of them at each end.
inline std::vector<float> faded(std::span<const float> samples, int length) {
  std::vector<float> result(samples.begin(), samples.end());
  for (int i = 0; i < std::min<int>(length, std::ssize(result)); ++i) {
    const float x = (i + 0.5F) / length;
    const float gain = x * x * (3 - 2 * x);
    result[i] *= gain;
    result[result.size() - 1 - i] *= gain;
  }
  return result;
}

}  // namespace myna::voice
