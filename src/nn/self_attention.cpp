#include "nn/self_attention.h"

#include "nn/residual.h"

namespace myna {

void SelfAttention::operator()(Ops& ops, const StackContext& context, Tensor x) const {
  const CacheLayer cache = context.cache.layer(cache_layer);
  const int key_width = cache.shape.width();
  const int query_width = out.weights->inputs;
  const Tensor normalized = ops.normalize(x, norm);
  const Tensor joined = ops.linear(normalized, qkv);
  const Tensor queries = joined.slice_columns(0, query_width);
  const Tensor keys = joined.slice_columns(query_width, key_width);
  const Tensor values = joined.slice_columns(query_width + key_width, key_width);

  const Tensor angles = rotary == kNoRotary ? Tensor{} : context.angles[rotary];
  if (!query_norm.scale.empty()) {
    ops.rotate_heads(queries, cache.shape.head_size, angles, &query_norm);
    ops.rotate_heads(keys, cache.shape.head_size, angles, &key_norm);
  } else if (!angles.empty()) {
    ops.rotate_heads(joined.slice_columns(0, query_width + key_width), cache.shape.head_size, angles);
  }

  ops.write_cache(keys, values, cache, context.paged);
  Tensor found = ops.attention(queries, cache, context.paged, {Mask::causal, window, score_scale});
  if (gate.weights) found = ops.linear(normalized, gate, {.activation = Activation::sigmoid, .gate = found});
  add_to_residual(ops, x, found, out, post_norm);
}

}  // namespace myna
