#pragma once

#include "ops/cuda/attention/attention.h"
#include "ops/cuda/attention/pages.h"
#include "ops/cuda/kernels/kernel.cuh"

// What the kernels of attention share.
namespace myna::cuda {

inline constexpr float kLog2E = 1.44269504F;
inline constexpr float kNoScore = -1e30F;  // Where a running maximum starts. Infinity would make differences NaN.

inline constexpr int kChunk = 8;  // Channels that are read together.
using Chunk = Vector<float, kChunk>;

__device__ inline Chunk read_chunk(CacheType type, const CachedHead& head, Side side, int position, int channel) {
  const std::byte* bytes = head.channels(side, position) + channel * channel_bytes(type);
  if (type == CacheType::f32) return load_vector<kChunk>(reinterpret_cast<const float*>(bytes));
  Chunk chunk;
  if (type == CacheType::f16) {
    const auto pairs = load_vector<kChunk / 2>(reinterpret_cast<const Halves*>(bytes));
#pragma unroll
    for (int i = 0; i < kChunk; ++i) chunk[i] = i % 2 == 0 ? widen(pairs[i / 2]).x : widen(pairs[i / 2]).y;
  } else {
    const auto codes = load_vector<kChunk>(reinterpret_cast<const std::int8_t*>(bytes));
    const float scale = *reinterpret_cast<const float*>(head.scale(side, position));
#pragma unroll
    for (int i = 0; i < kChunk; ++i) chunk[i] = scale * static_cast<float>(codes[i]);
  }
  return chunk;
}

struct KeyRange {
  __device__ bool holds(int key) const { return key >= begin && key < end; }

  int begin, end;
};

// Of the sequence's query number `index`.
__device__ inline KeyRange visible_keys(const PagedSequence& sequence, int index, const AttentionOptions& options) {
  if (options.mask != Mask::causal) return {0, sequence.length};
  const int end = sequence.length - sequence.rows + index + 1;
  return {options.window > 0 ? std::max(0, end - options.window) : 0, end};
}

__device__ inline CachedHead head_for_query(const AttentionCall& call, const PagedSequence& sequence, int query_head) {
  const int sharing = call.queries.columns / call.cache.shape.width();
  return {call.cache, query_head / sharing, &call.batch.pages[sequence.first_page]};
}

// Calls use(std::integral_constant<int, n>()) with the least head size n that has kernels and is large enough.
template <class Use>
void with_head_capacity(int head_size, const Use& use) {
  if (head_size <= 64) return use(std::integral_constant<int, 64>());
  if (head_size <= 128) return use(std::integral_constant<int, 128>());
  use(std::integral_constant<int, CacheShape::kMaxHeadSize>());
}

}  // namespace myna::cuda
