#include "ops/host_backend.h"

#include <cmath>
#include <limits>
#include <span>

namespace myna {

void HostBackend::rotary_angles(const Rotary& rotary, Table<const int> positions, Tensor out) {
  const int count = rotary.frequencies.columns;
  for (int row = 0; row < positions.size; ++row) {
    for (int i = 0; i < count; ++i) {
      const float angle = static_cast<float>(positions[row]) * rotary.frequencies.data[i];
      out.row(row)[i] = rotary.scale * std::cos(angle);
      out.row(row)[count + i] = rotary.scale * std::sin(angle);
    }
  }
}

int HostBackend::draw_one(const float* logits, int count, const Draw& draw, Candidate* room) {
  Candidate* end = room;
  for (int token = 0; token < count; ++token) {
    if (std::isfinite(logits[token])) *end++ = {token, logits[token]};
  }
  const std::span candidates(room, end);
  if (candidates.empty()) return 0;
  const int wanted = draw.temperature == 0 ? 1 : draw.top_k == 0 ? count : draw.top_k;
  const std::span best(candidates.data(), std::min<std::size_t>(wanted, candidates.size()));
  std::ranges::partial_sort(candidates, candidates.begin() + std::ssize(best), {},
                            [](const Candidate& one) { return std::pair(-one.logit, one.token); });
  if (best.size() == 1) return best.front().token;

  const auto weight = [&](const Candidate& one) {
    return std::exp((one.logit - best.front().logit) / draw.temperature);
  };
  // The first candidate at which the weights add up to more than `limit`, and their sum.
  const auto reach = [&](float limit) {
    float sum = 0;
    for (const Candidate& one : best) {
      sum += weight(one);
      if (sum > limit) return std::pair(one.token, sum);
    }
    return std::pair(best.back().token, sum);
  };
  const float total = reach(std::numeric_limits<float>::infinity()).second;
  const float nucleus = reach(draw.top_p * total).second;
  return reach(draw.uniform * nucleus).first;
}

}  // namespace myna
