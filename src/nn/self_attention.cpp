#include "nn/self_attention.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "nn/residual.h"

namespace myna {

void QueryGrowth::apply(Ops& ops, std::span<const int> positions, Tensor queries) const {
  if (rate == 0 || std::ranges::max(positions) + offset < period) return;
  std::vector<float> factors(positions.size());
  std::ranges::transform(positions, factors.begin(), [&](int position) {
    const int periods = (position + offset) / period;
    return 1 + rate * std::log1p(static_cast<float>(periods));
  });
  ops.multiply(queries, ops.upload(factors, 1));
}

void SelfAttention::operator()(Ops& ops, const StackContext& context, Tensor x) const {
  add_to_residual(ops, x, attend(ops, context, x), out, post_norm);
}

Tensor SelfAttention::attend(Ops& ops, const StackContext& context, Tensor x) const {
  const Tensor joined = norm.scale.empty() ? ops.linear(x, qkv) : ops.project(x, {norm, qkv});
  const auto if_present = [](const Norm& head_norm) { return head_norm.scale.empty() ? nullptr : &head_norm; };
  const Tensor angles = rotary == kNoRotary ? Tensor{} : context.angles[rotary];
  const AttentionOptions options{form.mask(), form.window, score_scale, soft_cap, sinks};
  if (borrows_keys) {
    ops.rotate_heads(joined, form.key_size, angles, if_present(query_norm));
    return ops.attention(joined, context.cache(slot), context.paged(slot), options);
  }

  const int values = form.heads * form.value_size;
  growth.apply(ops, context.positions, joined.slice_columns(0, joined.columns - form.heads * form.key_size - values));
  if (if_present(value_norm))
    ops.rotate_heads(joined.slice_columns(joined.columns - values, values), form.value_size, {}, &value_norm);
  const HeadRotation rotation{angles, if_present(query_norm), if_present(key_norm)};
  const Tensor found = ops.self_attention(joined, rotation, context.cache(slot), context.paged(slot), options);
  if (!gate.weights) return found;
  return ops.linear(ops.normalize(x, norm), gate, {.activation = Activation::sigmoid, .gate = found});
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
