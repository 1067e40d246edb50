#pragma once

#include "ops/cuda/driver/queue.h"
#include "ops/operands.h"

namespace myna::cuda {

void copy_page(Queue& queue, const CachePages& cache, int from, int to);
void write_cache(Queue& queue, Tensor keys, Tensor values, const CacheLayer& cache, const PagedBatch& batch);
void rotate_and_write_cache(Queue& queue, Tensor qkv, const HeadRotation& rotation, const CacheLayer& cache,
                            const PagedBatch& batch);

struct AttentionCall {
  Tensor queries;
  CacheLayer cache;
  PagedBatch batch;
  AttentionOptions options;
  Tensor out;
};

// In floats, each row by itself. With `arrivals`, which is a zero for each head of each row and is left so, several
// blocks share a row's keys.
void attend_by_rows(Queue& queue, const AttentionCall& call, int* arrivals);

// On tensor cores, for a cache that is not of floats.
void attend_by_tiles(Queue& queue, const AttentionCall& call);

void attention_scores(Queue& queue, Tensor queries, const CacheLayer& cache, int head, Table<const int> pages,
                      Tensor out);
void relative_attention(Queue& queue, Tensor queries, Tensor keys, Tensor values, const RelativePositions& positions,
                        Tensor out);
void offset_attention(Queue& queue, Tensor queries, Tensor keys, Tensor values, Table<const RowRange> sequences,
                      const OffsetKeys& offsets, Tensor out);

}  // namespace myna::cuda
