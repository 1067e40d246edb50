#include "nn/latent_attention.h"

namespace myna {

void LatentAttention::operator()(Ops& ops, const StackContext& context, Tensor x) const {
  const auto heads = static_cast<int>(to_latent.size());
  const int rank = form.value_size;
  const int turned = form.key_size - rank;
  const Tensor angles = context.angles[rotary];

  const Tensor compressed = ops.project(x, {norm, down});
  const Tensor key = compressed.slice_columns(0, form.key_size);
  const Tensor latent = key.slice_columns(turned, rank);
  ops.rotate_heads(latent, rank, {}, &latent_norm);
  ops.rotate_heads(key, form.key_size, angles);
  ops.write_cache(key, latent, context.cache(slot), context.paged(slot));

  const Tensor all_queries =
      query_norm.scale.empty()
          ? ops.project(x, {norm, queries})
          : ops.project(compressed.slice_columns(form.key_size, query_norm.scale.columns), {query_norm, queries});
  const Tensor by_head = all_queries.reshaped(all_queries.columns / heads);  // A row for each token's head.
  const Tensor absorbed = ops.temporary(by_head.rows, form.key_size);
  ops.copy(by_head.slice_columns(0, turned), absorbed.slice_columns(0, turned));
  ops.linear_by_heads(by_head.slice_columns(turned, by_head.columns - turned), to_latent,
                      absorbed.slice_columns(turned, rank));
  const Tensor by_token = absorbed.reshaped(heads * form.key_size);
  ops.rotate_heads(by_token, form.key_size, angles);

  const Tensor found =
      ops.attention(by_token, context.cache(slot), context.paged(slot), {.mask = Mask::causal, .scale = score_scale});
  const Tensor values = ops.temporary(by_head.rows, from_latent.front().weights->outputs);
  ops.linear_by_heads(found.reshaped(rank), from_latent, values);
  ops.add_linear(x, values.reshaped(out.weights->inputs), out);
}

}  // namespace myna
