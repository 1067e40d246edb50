#pragma once

#include "ops/cuda/driver/queue.h"
#include "ops/operands.h"

namespace myna::cuda {

void copy_page(Queue& queue, const CachePages& cache, int from, int to);
void write_cache(Queue& queue, Tensor keys, Tensor values, const CacheLayer& cache, const PagedBatch& batch);
void read_cache(Queue& queue, const CacheLayer& cache, Table<const int> pages, Tensor keys, Tensor values);
void rotate_heads(Queue& queue, Tensor x, int head_size, Tensor angles, const Norm* norm);

// Whether a score is more than a scaled product.
constexpr bool shapes_scores(const AttentionOptions& options) {
  return options.soft_cap > 0 || !options.distance_bias.empty();
}

struct AttentionCall {
  int query_heads() const { return queries.columns / cache.shape.head_size; }

  Tensor queries;
  CacheLayer cache;
  PagedBatch batch;
  AttentionOptions options;
  Tensor out;
};

void attention(Queue& queue, const AttentionCall& call);

// Here each row of `call.queries` goes on with a new key and value. See Ops::self_attention. Every sequence must have
// a row.
void self_attention(Queue& queue, const AttentionCall& call, const HeadRotation& rotation);

void attention_scores(Queue& queue, Tensor queries, const CacheLayer& cache, int head, Table<const int> pages,
                      Tensor out);
void relative_attention(Queue& queue, Tensor queries, Tensor keys, Tensor values, const RelativePositions& positions,
                        Tensor out);
void offset_attention(Queue& queue, Tensor queries, Tensor keys, Tensor values, Table<const RowRange> sequences,
                      const OffsetKeys& offsets, Tensor out);

}  // namespace myna::cuda
