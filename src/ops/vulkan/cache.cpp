#include "ops/vulkan/cache.h"

#include <algorithm>

namespace myna::vulkan {
namespace {

std::size_t head_bytes(const CacheShape& shape) {
  const CacheType type = gpu::as_held(shape).type;
  const std::size_t channels = shape.head_size + shape.value_size;
  if (type == CacheType::int8) return kPageTokens * (channels + 2 * sizeof(float));
  return kPageTokens * channels * (type == CacheType::f32 ? 4 : 2);
}

void launch_heads(Queue& queue, const CacheShape& shape, const HeadsArguments& arguments) {
  constexpr int kSubgroups = 4;
  const std::int64_t heads = std::int64_t{arguments.rows} * (arguments.query_heads + 2 * arguments.cache.heads);
  queue.launch(cache_kernel("heads", kSubgroups * queue.card().lanes, shape),
               Grid::folded(divide_up<std::int64_t>(heads, kSubgroups)), arguments);
}

void launch_read(Queue& queue, int operation, Tensor queries, const CacheLayer& cache, int head, Table<const int> pages,
                 Tensor out) {
  queue.launch_for_each(
      cache_kernel("read_cache", 256, cache.shape, {operation}), out.rows, out.columns,
      CacheReadArguments{rows_of(queries), rows_of(out), pages_of(cache), pages.data, out.rows, head});
}

}  // namespace

std::size_t page_bytes(const CacheShape& shape) { return head_bytes(shape) * shape.layers * shape.heads; }

LayerPages pages_of(const CacheLayer& cache) {
  const CacheShape& shape = cache.shape;
  return {cache.data + head_bytes(shape) * cache.layer * shape.heads, static_cast<int>(page_bytes(shape)), shape.heads};
}

Kernel cache_kernel(std::string_view shader, int threads, const CacheShape& shape, std::initializer_list<int> others) {
  Kernel kernel{shader, threads, {static_cast<int>(gpu::as_held(shape).type), shape.head_size, shape.value_size}};
  std::ranges::copy(others, kernel.constants.begin() + 3);
  return kernel;
}

Address extras_of(Queue& queue, const HeadRotation& rotation, const AttentionOptions& options) {
  return queue.interned(AttentionExtras{norm_of(rotation.query_norm), norm_of(rotation.key_norm),
                                        rows_of(options.distance_bias), options.sinks.data, options.soft_cap});
}

void rotate_heads(Queue& queue, Tensor x, int head_size, Tensor angles, const Norm* norm) {
  require(head_size <= 2 * CacheShape::kMaxHeadSize, "on a GPU, heads have size {}, expected at most {}", head_size,
          2 * CacheShape::kMaxHeadSize);
  launch_heads(queue, {.head_size = head_size},
               {.queries = x.data,
                .angles = rows_of(angles),
                .extras = extras_of(queue, {.query_norm = norm}),
                .query_stride = rows_of(x).stride,
                .rows = x.rows,
                .query_heads = x.columns / head_size});
}

void write_cache(Queue& queue, Tensor queries, Tensor keys, Tensor values, const HeadRotation& rotation,
                 const CacheLayer& cache, const PagedBatch& batch) {
  const bool changes_queries = !rotation.angles.empty() || rotation.query_norm != nullptr;
  launch_heads(queue, cache.shape,
               {.queries = queries.data,
                .keys = keys.data,
                .values = values.data,
                .angles = rows_of(rotation.angles),
                .cache = pages_of(cache),
                .sequences = {batch.sequences.data, batch.pages.data},
                .extras = extras_of(queue, rotation),
                .query_stride = rows_of(queries).stride,
                .key_stride = rows_of(keys).stride,
                .value_stride = rows_of(values).stride,
                .rows = keys.rows,
                .query_heads = changes_queries ? queries.columns / cache.shape.head_size : 0,
                .sequence_count = batch.sequences.size});
}

void read_cache(Queue& queue, const CacheLayer& cache, Table<const int> pages, Tensor keys, Tensor values) {
  launch_read(queue, kReadKeys, {}, cache, 0, pages, keys);
  launch_read(queue, kReadValues, {}, cache, 0, pages, values);
}

void attention_scores(Queue& queue, Tensor queries, const CacheLayer& cache, int head, Table<const int> pages,
                      Tensor out) {
  launch_read(queue, kScoreKeys, queries, cache, head, pages, out);
}

}  // namespace myna::vulkan
