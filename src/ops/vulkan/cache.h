#pragma once

#include "ops/gpu/held_types.h"
#include "ops/vulkan/driver/queue.h"

// The KV cache, whose layout shaders/attention/cache.glsl describes, and the rotation of heads on their way into it.
namespace myna::vulkan {

std::size_t page_bytes(const CacheShape& shape);
LayerPages pages_of(const CacheLayer& cache);

// A kernel whose first constants describe the cache, and whose next ones are `others`.
Kernel cache_kernel(std::string_view shader, int threads, const CacheShape& shape,
                    std::initializer_list<int> others = {});

Address extras_of(Queue& queue, const HeadRotation& rotation, const AttentionOptions& options = {});

void rotate_heads(Queue& queue, Tensor x, int head_size, Tensor angles, const Norm* norm);

// Rotates the queries, which may be empty, in place, and the keys on their way.
void write_cache(Queue& queue, Tensor queries, Tensor keys, Tensor values, const HeadRotation& rotation,
                 const CacheLayer& cache, const PagedBatch& batch);

void read_cache(Queue& queue, const CacheLayer& cache, Table<const int> pages, Tensor keys, Tensor values);
void attention_scores(Queue& queue, Tensor queries, const CacheLayer& cache, int head, Table<const int> pages,
                      Tensor out);

}  // namespace myna::vulkan
