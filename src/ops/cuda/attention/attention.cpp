#include "ops/cuda/attention/kernels.h"
#include "ops/cuda/limits.h"

namespace myna::cuda {

void attention(Queue& queue, const AttentionCall& call) {
  if (call.cache.shape.head_size > kWidestNarrowHead) return attend_to_wide_heads(queue, call);
  if (call.queries.rows > kFewRows && call.cache.shape.type != CacheType::f32) return attend_by_tiles(queue, call);
  attend_in_groups(queue, call, nullptr);
}

void self_attention(Queue& queue, const AttentionCall& call, const HeadRotation& rotation) {
  // The later rows of a sequence read the keys of the earlier ones, which a kernel must therefore have written before.
  if (call.queries.rows == call.batch.sequences.size && call.cache.shape.head_size <= kWidestNarrowHead)
    return attend_in_groups(queue, call, &rotation);
  rotate_and_write_cache(queue, call, rotation);
  attention(queue, call);
}

}  // namespace myna::cuda
