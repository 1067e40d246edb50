#include <cmath>

#include "ops/cuda/attention/attention.h"
#include "ops/cuda/kernels/reduce.cuh"

namespace myna::cuda {
namespace {

// The grid is [tile of a sequence's queries, head]. A tile's scores stay in shared memory. In each product a thread
// reads a value once and uses it for all the tile's queries.
struct AttendWithOffsets {
  static constexpr int kThreads = 128;
  static constexpr int kQueries = 8;
  using Sums = std::array<float, kQueries>;

  struct Shared {
    float queries[OffsetKeys::kMaxHeadSize][kQueries];
    float scores[OffsetKeys::kLongestSequence][kQueries];
  };

  // The sum over i of factors[i][query] * x[i * stride], for each query.
  __device__ static Sums multiply(const float (*factors)[kQueries], const float* x, std::int64_t stride, int count) {
    Sums sums{};
    for (int i = 0; i < count; ++i) {
      const float value = x[i * stride];
#pragma unroll
      for (int query = 0; query < kQueries; ++query) sums[query] += factors[i][query] * value;
    }
    return sums;
  }

  __device__ int column() const { return block_y() * head_size; }

  // Queries past the sequence's end repeat its last one, and their results are not stored.
  __device__ void stage_queries(Shared& shared, RowRange sequence, int top, const float* bias) const {
    sync_block();
    for (int i = thread_index(); i < kQueries * head_size; i += kThreads) {
      const int channel = column() + i % head_size;
      const int row = sequence.first_row + std::min(top + i / head_size, sequence.rows - 1);
      shared.queries[i % head_size][i / head_size] =
          (queries.row(row)[channel] + bias[channel]) / std::sqrt(static_cast<float>(head_size));
    }
    sync_block();
  }

  __device__ void score(Shared& shared, RowRange sequence, int top) const {
    stage_queries(shared, sequence, top, content_bias);
    for (int key = thread_index(); key < sequence.rows; key += kThreads) {
      const Sums sums = multiply(shared.queries, keys.row(sequence.first_row + key) + column(), 1, head_size);
#pragma unroll
      for (int query = 0; query < kQueries; ++query) shared.scores[key][query] = sums[query];
    }

    // Each query meets an offset at another key, so no two threads add to the same score.
    stage_queries(shared, sequence, top, offset_bias);
    const int least = 1 - std::min(top + kQueries, sequence.rows);
    for (int offset = least + thread_index(); offset < sequence.rows - top; offset += kThreads) {
      const float* key = offset_keys.row(column()) + offset_keys.columns / 2 + offset;
      const Sums sums = multiply(shared.queries, key, offset_keys.stride, head_size);
#pragma unroll
      for (int query = 0; query < kQueries; ++query) {
        const int met = top + query + offset;
        if (met >= 0 && met < sequence.rows) shared.scores[met][query] += sums[query];
      }
    }
  }

  // A warp takes a query at a time.
  __device__ static void softmax(Shared& shared, int length) {
    for (int query = warp_index(); query < kQueries; query += kThreads / kLanes) {
      float largest = -kInfinity;
      for (int key = lane_index(); key < length; key += kLanes) largest = std::max(largest, shared.scores[key][query]);
      largest = reduce_lanes<Largest>(largest);
      float total = 0;
      for (int key = lane_index(); key < length; key += kLanes)
        total += shared.scores[key][query] = std::exp(shared.scores[key][query] - largest);
      total = reduce_lanes<Sum>(total);
      for (int key = lane_index(); key < length; key += kLanes) shared.scores[key][query] /= total;
    }
  }

  __device__ void attend(Shared& shared, RowRange sequence, int top) const {
    score(shared, sequence, top);
    sync_block();
    softmax(shared, sequence.rows);
    sync_block();
    for (int channel = column() + thread_index(); channel < column() + head_size; channel += kThreads) {
      const Sums sums = multiply(shared.scores, values.row(sequence.first_row) + channel, values.stride, sequence.rows);
#pragma unroll
      for (int query = 0; query < kQueries; ++query) {
        if (top + query < sequence.rows) out.row(sequence.first_row + top + query)[channel] = sums[query];
      }
    }
  }

  __device__ void operator()(Shared& shared) const {
    int tile = block_x();
    for (const RowRange sequence : sequences) {
      if (tile * kQueries < sequence.rows) return attend(shared, sequence, tile * kQueries);
      tile -= divide_up(sequence.rows, int{kQueries});
    }
  }

  Tensor queries, keys, values, offset_keys, out;
  Table<const RowRange> sequences;
  const float *content_bias, *offset_bias;
  int head_size;
};

}  // namespace

void offset_attention(Queue& queue, Tensor queries, Tensor keys, Tensor values, Table<const RowRange> sequences,
                      const OffsetKeys& offsets, Tensor out) {
  // The lengths are on the GPU, so each sequence is allowed a partial tile.
  launch(queue, {out.rows / AttendWithOffsets::kQueries + sequences.size, out.columns / offsets.head_size},
         AttendWithOffsets{queries, keys, values, offsets.keys, out, sequences, offsets.content_bias.data,
                           offsets.offset_bias.data, offsets.head_size});
}

}  // namespace myna::cuda
