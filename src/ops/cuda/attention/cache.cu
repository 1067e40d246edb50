#include <cmath>

#include "ops/cuda/attention/kernels.h"
#include "ops/cuda/attention/reading.cuh"
#include "ops/cuda/attention/rotation.cuh"
#include "ops/cuda/kernels/each.cuh"

namespace myna::cuda {
namespace {

// Rotates queries in place, and writes rotated keys and values to the cache. Either part may have no heads. The grid is
// [row, some warps], and a warp takes a few neighbouring heads of one kind, whose loads overlap.
template <int kSize>
struct RotateAndWrite {
  static constexpr int kWarps = 4;
  static constexpr int kThreads = kWarps * kLanes;
  static constexpr int kHeads = std::max(1, 512 / kSize);  // Of a warp.
  using Rotator = HeadRotator<kSize>;
  using Shares = std::array<typename Rotator::Share, kHeads>;

  constexpr int query_warps() const { return divide_up(query_heads, int{kHeads}); }
  constexpr int key_warps() const { return divide_up(cache.shape.heads, int{kHeads}); }

  // Calls store(rotator, share, head) for each of the heads from `first` on that are among the `heads` of `x`.
  template <class Store>
  __device__ void rotate(Tensor x, HeadKind kind, int first, int heads, const Store& store) const {
    const int size = kind == HeadKind::value ? cache.shape.value_size : cache.shape.head_size;
    const Rotator rotator(rotation, kind, block_x(), size);
    Shares shares{};
#pragma unroll
    for (int i = 0; i < kHeads; ++i) {
      if (first + i < heads) shares[i] = rotator.read(x.row(block_x()) + (first + i) * size);
    }
#pragma unroll
    for (int i = 0; i < kHeads; ++i) {
      if (first + i < heads) store(rotator, rotator.rotated(shares[i]), first + i);
    }
  }

  __device__ void rotate_queries(int first) const {
    const int size = cache.shape.head_size;
    rotate(queries, HeadKind::query, first, query_heads, [&](const Rotator& rotator, const auto& share, int head) {
      auto* channels = reinterpret_cast<std::byte*>(queries.row(block_x()) + head * size);
      rotator.template write<CacheType::f32>(share, {channels, nullptr}, size);
    });
  }

  __device__ void write(Side side, int first) const {
    const PagedSequence sequence = sequence_of(tables.sequences, block_x());
    const int position = sequence.length - sequence.rows + block_x() - sequence.first_row;
    const int page = page_at(tables.pages + sequence.first_page, position);
    const bool is_key = side == Side::key;
    with_cache_type(cache.shape.type, [&](auto type) {
      rotate(is_key ? keys : values, is_key ? HeadKind::key : HeadKind::value, first, cache.shape.heads,
             [&](const Rotator& rotator, const auto& share, int head) {
               const CachedVector to = CachedHead(cache, head, nullptr).in_page(page, side, position % kPageTokens);
               rotator.template write<decltype(type)::value>(share, to, size_of(side, cache.shape));
             });
    });
  }

  __device__ void operator()() const {
    const int warp = block_y() * kWarps + warp_index();
    if (warp < query_warps()) return rotate_queries(warp * kHeads);
    const int writer = warp - query_warps();
    if (writer < 2 * key_warps()) write(writer % 2 == 0 ? Side::key : Side::value, writer / 2 * kHeads);
  }

  Tensor queries, keys, values;
  int query_heads;
  RotationView rotation;
  CacheLayer cache;
  PagedTables tables;
};

void rotate_and_write(Queue& queue, Tensor queries, Tensor keys, Tensor values, const HeadRotation& rotation,
                      const CacheLayer& cache, const PagedBatch& batch) {
  const int query_heads = queries.columns / cache.shape.head_size;
  const auto start = [&]<int kSize>(std::integral_constant<int, kSize>) {
    const RotateAndWrite<kSize> kernel{
        queries, keys, values, query_heads, RotationView::of(rotation), cache, PagedTables::of(batch)};
    const int warps = kernel.query_warps() + 2 * kernel.key_warps();
    launch(queue, {std::max(queries.rows, keys.rows), divide_up(warps, RotateAndWrite<kSize>::kWarps)}, kernel);
  };
  if (cache.shape.head_size > kWidestNarrowHead) return start(std::integral_constant<int, CacheShape::kMaxHeadSize>());
  with_head_capacity(cache.shape.head_size, start);
}

}  // namespace

void write_cache(Queue& queue, Tensor keys, Tensor values, const CacheLayer& cache, const PagedBatch& batch) {
  rotate_and_write(queue, {}, keys, values, {}, cache, batch);
}

void read_cache(Queue& queue, const CacheLayer& cache, Table<const int> pages, Tensor keys, Tensor values) {
  for (const Side side : {Side::key, Side::value}) {
    const Tensor out = side == Side::key ? keys : values;
    const int size = size_of(side, cache.shape);
    for_each(queue, out.rows, out.columns / kChunk, [=] __device__(int token, int index) {
      const int column = index * kChunk;
      const CachedVector vector = CachedHead(cache, column / size, pages.data).at(side, token);
      const Chunk chunk = read_chunk(cache.shape.type, vector, column % size);
#pragma unroll
      for (int i = 0; i < kChunk; ++i) out.row(token)[column + i] = chunk[i];
    });
  }
}

void rotate_heads(Queue& queue, Tensor x, int head_size, Tensor angles, const Norm* norm) {
  rotate_and_write(queue, x, {}, {}, {angles, norm}, {{.shape = {.head_size = head_size}}}, {});
}

void rotate_and_write_cache(Queue& queue, const AttentionCall& call, const HeadRotation& rotation) {
  const Tensor queries = call.queries;
  const Tensor keys = queries.slice_columns(queries.columns, call.cache.shape.width());
  const Tensor values = keys.slice_columns(keys.columns, call.cache.shape.value_width());
  rotate_and_write(queue, queries, keys, values, rotation, call.cache, call.batch);
}

void attention_scores(Queue& queue, Tensor queries, const CacheLayer& cache, int head, Table<const int> pages,
                      Tensor out) {
  fill(queue, out, [=] __device__(int row, int key) {
    const CachedVector vector = CachedHead(cache, head, pages.data).at(Side::key, key);
    float sum = 0;
    for (int first = 0; first < queries.columns; first += kChunk) {
      const Chunk chunk = read_chunk(cache.shape.type, vector, first);
#pragma unroll
      for (int i = 0; i < kChunk; ++i) sum += queries.row(row)[first + i] * chunk[i];
    }
    return sum / std::sqrt(static_cast<float>(queries.columns));
  });
}

}  // namespace myna::cuda
