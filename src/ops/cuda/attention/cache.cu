#include <cmath>

#include "ops/cuda/attention/reading.cuh"
#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/kernels/reduce.cuh"

namespace myna::cuda {
namespace {

// A warp writes one head's key or value of one row.
struct WriteCache {
  static constexpr int kThreads = 2 * kLanes;

  __device__ void operator()() const {
    const int row = block_x();
    const int size = cache.shape.head_size;
    const Side side = warp_index() == 0 ? Side::key : Side::value;
    const float* from = (side == Side::key ? keys : values).row(row) + block_y() * size;
    const PagedSequence sequence = sequence_of(batch.sequences, row);
    const int position = sequence.length - sequence.rows + row - sequence.first_row;
    const CachedHead head(cache, block_y(), &batch.pages[sequence.first_page]);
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

  Tensor keys, values;
  CacheLayer cache;
  PagedBatch batch;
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
  launch(queue, {keys.rows, cache.shape.heads}, WriteCache{keys, values, cache, batch});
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
