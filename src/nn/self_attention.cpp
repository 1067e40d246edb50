#include "nn/self_attention.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "nn/residual.h"

namespace myna {

void SelfAttention::operator()(Ops& ops, const StackContext& context, Tensor x) const {
  const Tensor joined = ops.project(x, {norm, qkv});
  const auto if_present = [](const Norm& head_norm) { return head_norm.scale.empty() ? nullptr : &head_norm; };
  const Tensor angles = rotary == kNoRotary ? Tensor{} : context.angles[rotary];
  const HeadRotation rotation{angles, if_present(query_norm), if_present(key_norm)};
  Tensor found = ops.self_attention(joined, rotation, context.cache(slot), context.paged(slot),
                                    {form.mask(), form.window, score_scale});
  if (gate.weights)
    found = ops.linear(ops.normalize(x, norm), gate, {.activation = Activation::sigmoid, .gate = found});
  add_to_residual(ops, x, found, out, post_norm);
}

void balance_head_norms(Ops& ops, Norm& query, Norm& key, int pairs) {
  constexpr float kMostDoublings = 8;
  std::vector<float> queries = ops.download(query.scale);
  std::vector<float> keys = ops.download(key.scale);
  const int size = key.scale.columns;
  if (!query.shift.empty() || !key.shift.empty() || 2 * pairs > size) return;

  for (int first = 0; first < size; ++first) {
    if (first >= pairs && first < 2 * pairs) continue;
    const int second = first < pairs ? first + pairs : first;
    const auto magnitude = [&](const std::vector<float>& scale) {
      return std::max(std::abs(scale[first]), std::abs(scale[second]));
    };
    const float doublings = std::round(std::log2(magnitude(keys) / magnitude(queries)) / 2);
    if (std::isnan(doublings)) continue;
    const float factor = std::exp2(std::clamp(doublings, -kMostDoublings, kMostDoublings));
    for (const int channel : std::set{first, second}) {
      queries[channel] *= factor;
      keys[channel] /= factor;
    }
  }
  query.scale = ops.constant(queries, size);
  key.scale = ops.constant(keys, size);
}

}  // namespace myna
