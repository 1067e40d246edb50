#include <cmath>

#include "ops/cuda/attention/reading.cuh"
#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/kernels/norms.cuh"

namespace myna::cuda {
namespace {

struct CacheWriter {
  // By a warp.
  __device__ void write(const float* from, int row, int head_index, Side side) const {
    const int size = cache.shape.head_size;
    const PagedSequence sequence = sequence_of(batch.sequences, row);
    const int position = sequence.length - sequence.rows + row - sequence.first_row;
    const CachedHead head(cache, head_index, &batch.pages[sequence.first_page]);
    std::byte* to = head.channels(side, position);

    if (cache.shape.type == CacheType::f32) {
      for (int i = lane_index(); i < size; i += kLanes) reinterpret_cast<float*>(to)[i] = from[i];
    } else if (cache.shape.type == CacheType::f16) {
      for (int i = lane_index(); i < size / 2; i += kLanes)
        reinterpret_cast<Halves*>(to)[i] = narrow_saturating(from[2 * i], from[2 * i + 1]);
    } else {
      float largest = 1e-30F;
      for (int i = lane_index(); i < size; i += kLanes) largest = std::max(largest, std::abs(from[i]));
      const float scale = reduce_lanes<Largest>(largest) / 127;
      if (lane_index() == 0) *reinterpret_cast<float*>(head.scale(side, position)) = scale;
      for (int i = lane_index(); i < size; i += kLanes)
        reinterpret_cast<std::int8_t*>(to)[i] = static_cast<std::int8_t>(std::lrint(from[i] / scale));
    }
  }

  CacheLayer cache;
  PagedBatch batch;
};

// A block takes one head of one row: a warp its key, and a warp its value.
struct WriteCache : CacheWriter {
  static constexpr int kThreads = 2 * kLanes;

  __device__ void operator()() const {
    const Side side = warp_index() == 0 ? Side::key : Side::value;
    const float* row = (side == Side::key ? keys : values).row(block_x());
    write(row + block_y() * cache.shape.head_size, block_x(), block_y(), side);
  }

  Tensor keys, values;
};

// A warp takes one head of a row of queries, keys and values.
struct RotateAndWriteCache : CacheWriter {
  static constexpr int kWarps = 4;
  static constexpr int kThreads = kWarps * kLanes;

  __device__ void operator()() const {
    const int size = cache.shape.head_size;
    const int heads = cache.shape.heads;
    const int index = block_y() * kWarps + warp_index();
    const int key = index - (qkv.columns / size - 2 * heads);  // Negative for a query, and past `heads` for a value.
    if (key >= 2 * heads) return;
    float* head = qkv.row(block_x()) + index * size;
    if (key < heads) rotate_head(head, size, key < 0 ? query_norm : key_norm, angles, block_x());
    sync_warp();
    if (key >= 0) write(head, block_x(), key % heads, key < heads ? Side::key : Side::value);
  }

  Tensor qkv, angles;
  NormView query_norm, key_norm;
};

}  // namespace

void copy_page(Queue& queue, const CachePages& cache, int from, int to) {
  using Piece = Vector<std::uint32_t, 4>;
  const std::size_t bytes = page_bytes(cache.shape);
  const auto* source = reinterpret_cast<const Piece*>(cache.data + from * bytes);
  auto* target = reinterpret_cast<Piece*>(cache.data + to * bytes);
  for_each(queue, 1, static_cast<int>(bytes / sizeof(Piece)),
           [=] __device__(int /*row*/, int i) { target[i] = source[i]; });
  queue.submit();  // Beams copy a different number of pages before each step, which would spoil its graph.
}

void write_cache(Queue& queue, Tensor keys, Tensor values, const CacheLayer& cache, const PagedBatch& batch) {
  launch(queue, {keys.rows, cache.shape.heads}, WriteCache{{cache, batch}, keys, values});
}

void rotate_and_write_cache(Queue& queue, Tensor qkv, const HeadRotation& rotation, const CacheLayer& cache,
                            const PagedBatch& batch) {
  launch(queue, {qkv.rows, divide_up(qkv.columns / cache.shape.head_size, RotateAndWriteCache::kWarps)},
         RotateAndWriteCache{
             {cache, batch}, qkv, rotation.angles, NormView::of(rotation.query_norm), NormView::of(rotation.key_norm)});
}

void attention_scores(Queue& queue, Tensor queries, const CacheLayer& cache, int head, Table<const int> pages,
                      Tensor out) {
  fill(queue, out, [=] __device__(int row, int key) {
    float sum = 0;
    for (int first = 0; first < queries.columns; first += kChunk) {
      const Chunk chunk = read_chunk(cache.shape.type, {cache, head, pages.data}, Side::key, key, first);
#pragma unroll
      for (int i = 0; i < kChunk; ++i) sum += queries.row(row)[first + i] * chunk[i];
    }
    return sum / std::sqrt(static_cast<float>(queries.columns));
  });
}

}  // namespace myna::cuda
