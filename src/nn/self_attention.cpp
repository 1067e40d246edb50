#include "nn/self_attention.h"

#include "nn/residual.h"

namespace myna {

void SelfAttention::operator()(Ops& ops, const StackContext& context, Tensor x) const {
  const CacheLayer cache = context.cache.layer(cache_layer);
  const Tensor joined = ops.project(x, {norm, qkv});
  const auto if_present = [](const Norm& head_norm) { return head_norm.scale.empty() ? nullptr : &head_norm; };
  const Tensor angles = rotary == kNoRotary ? Tensor{} : context.angles[rotary];
  ops.rotate_and_write_cache(joined, {angles, if_present(query_norm), if_present(key_norm)}, cache, context.paged);

  const Tensor queries = joined.slice_columns(0, out.weights->inputs);
  Tensor found = ops.attention(queries, cache, context.paged, {Mask::causal, window, score_scale});
  if (gate.weights)
    found = ops.linear(ops.normalize(x, norm), gate, {.activation = Activation::sigmoid, .gate = found});
  add_to_residual(ops, x, found, out, post_norm);
}

}  // namespace myna
