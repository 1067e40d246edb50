#pragma once

#include <bit>
#include <cmath>

#include "ops/cuda/attention/kernels.h"
#include "ops/cuda/attention/pages.h"
#include "ops/cuda/kernels/reduce.cuh"

// What the kernels of attention share.
namespace myna::cuda {

inline constexpr float kNoScore = -1e30F;  // Where a running maximum starts. Infinity would make differences NaN.

__device__ inline int page_at(const int* pages, unsigned position) { return pages[position / kPageTokens]; }

// A key or a value. Only int8 has a scale.
struct CachedVector {
  std::byte* channels;
  float* scale;
};

// One head of one sequence, in one layer.
class CachedHead {
 public:
  // Of `shape`, only the type and the two sizes count.
  __device__ CachedHead(const LayerPages& layer, const CacheShape& shape, int head, const int* pages)
      : first_(layer.first + head * head_page_bytes(shape)),
        pages_(pages),
        stride_(layer.stride),
        key_bytes_(shape.head_size * channel_bytes(shape.type)),
        value_bytes_(shape.value_size * channel_bytes(shape.type)) {}

  __device__ CachedHead(const CacheLayer& cache, int head, const int* pages)
      : CachedHead(LayerPages::of(cache), cache.shape, head, pages) {}

  __device__ int page_of(int position) const { return page_at(pages_, position); }

  // `token` counts from the start of the page.
  __device__ CachedVector in_page(int page, Side side, unsigned token) const {
    std::byte* start = computed_once(first_ + static_cast<unsigned>(page) * stride_);
    const unsigned slot = static_cast<unsigned>(side) * kPageTokens + token;
    const unsigned offset = side == Side::key ? token * key_bytes_ : kPageTokens * key_bytes_ + token * value_bytes_;
    return {start + offset, reinterpret_cast<float*>(start + kPageTokens * (key_bytes_ + value_bytes_)) + slot};
  }

  __device__ CachedVector at(Side side, int position) const {
    return in_page(page_of(position), side, static_cast<unsigned>(position) % kPageTokens);
  }

 private:
  std::byte* first_;
  const int* pages_;
  std::size_t stride_;
  unsigned key_bytes_, value_bytes_;
};

inline constexpr int kChunk = 8;  // Channels that are read together.
using Chunk = Vector<float, kChunk>;

__device__ inline Chunk read_chunk(CacheType type, const CachedVector& vector, int channel) {
  const std::byte* bytes = vector.channels + channel * channel_bytes(type);
  if (type == CacheType::f32) return load_vector<kChunk>(reinterpret_cast<const float*>(bytes));
  Chunk chunk;
  if (type == CacheType::f16) {
    const auto pairs = load_vector<kChunk / 2>(reinterpret_cast<const Halves*>(bytes));
#pragma unroll
    for (int i = 0; i < kChunk; ++i) chunk[i] = i % 2 == 0 ? widen(pairs[i / 2]).x : widen(pairs[i / 2]).y;
  } else {
    const auto codes = load_vector<kChunk>(reinterpret_cast<const std::int8_t*>(bytes));
    const float scale = *vector.scale;
#pragma unroll
    for (int i = 0; i < kChunk; ++i) chunk[i] = scale * static_cast<float>(codes[i]);
  }
  return chunk;
}

// A chunk as the cache holds it, for the tensor cores. That of int8 lacks its scale.
template <CacheType kType>
struct CachedPiece {
  // Channels 2 i and 2 i + 1. A code plus 128, as the low byte of the F16 for 1024, gives 1152 plus the code.
  __device__ Halves pair(int i) const {
    if constexpr (kType == CacheType::int8)
      return subtract(pick_bytes(words[i / 2] ^ 0x80808080U, 0x64, i % 2 == 0 ? 0x4140 : 0x4342), 0x64806480U);
    else
      return words[i];
  }

  Vector<std::uint32_t, kChunk * channel_bytes(kType) / 4> words;
};

// Of a page's tokens, the four that a lane has in a fragment whose sum runs over them.
__device__ inline int lane_token(int i) { return i / 2 * 8 + 2 * index_in_quad() + i % 2; }

// From a piece of each of those tokens, the fragment whose rows g and g + 8 are the channels of quad g's `pair`.
template <CacheType kType>
__device__ FragmentA transposed(const std::array<CachedPiece<kType>, 4>& pieces, int pair) {
  FragmentA fragment;
#pragma unroll
  for (int i = 0; i < 4; ++i)
    fragment[i] = pick_bytes(pieces[i & 2].pair(pair), pieces[i | 1].pair(pair), i % 2 == 0 ? 0x5410 : 0x7632);
  return fragment;
}

__device__ inline bool is_in(KeyRange range, int key) { return key >= range.begin && key < range.end; }
__device__ inline int span_of(int token) { return static_cast<int>(static_cast<unsigned>(token) / kSpan); }

// The score in bits of a key that lies `distance` tokens after the query, if shapes_scores(options).
__device__ inline float shaped_score(const AttentionOptions& options, float product, int head, int distance) {
  float score = rounded_product(product, options.scale);
  if (options.soft_cap > 0) score = rounded_product(options.soft_cap, std::tanh(fast_divide(score, options.soft_cap)));
  if (!options.distance_bias.empty()) {
    const int reach = options.distance_bias.columns / 2;
    score += options.distance_bias.row(head)[reach + std::min(std::max(distance, -reach), reach)];
  }
  return rounded_product(score, kLog2E);
}

// A head's sink, as a score in bits. Without one, it has no weight.
__device__ inline float sink_score(const AttentionOptions& options, int head) {
  return options.sinks.empty() ? -kInfinity : rounded_product(options.sinks.data[head], kLog2E);
}

// Consecutive rows of one sequence. Each sequence is cut into groups of 2^row_bits rows.
struct RowGroup {
  // The number of a sequence's first group. It needs no running sum, because it allows each earlier sequence a group
  // for its first row and a share of one for each other row. That leaves a few numbers unused.
  static constexpr int first_of(int sequence, int first_row, int row_bits) {
    return sequence + ((first_row - sequence) >> row_bits);
  }

  // The first guess is right for a single sequence, and when every sequence has one row.
  __device__ static RowGroup find(Table<const PagedSequence> sequences, int number, int row_bits) {
    const auto within = [&](int index) {
      const auto sequence = std::bit_cast<PagedSequence>(load_vector<4>(&sequences[index].first_row));  // One load.
      const int skipped = (number - first_of(index, sequence.first_row, row_bits)) << row_bits;
      return RowGroup{sequence, skipped, std::min(1 << row_bits, sequence.rows - skipped)};
    };
    const RowGroup guess = within(std::min(number, sequences.size - 1));
    if (guess.skipped >= 0 && guess.rows > 0) return guess;
    int first = 0;
    for (int count = sequences.size; count > 1; count -= count / 2) {
      const int middle = first + count / 2;
      if (first_of(middle, sequences[middle].first_row, row_bits) <= number) first = middle;
    }
    return within(first);
  }

  // The group's row number `index`: its place in the batch and in its sequence, and the keys that it attends to.
  // Without a mask, a sequence may have more rows than keys.
  __device__ int row(int index) const { return sequence.first_row + skipped + index; }
  __device__ int position(int index) const { return std::max(0, sequence.length - sequence.rows + skipped + index); }

  __device__ KeyRange keys(int index, const AttentionOptions& options) const {
    return options.visible_keys(position(index), sequence.length);
  }

  PagedSequence sequence;
  int skipped;  // The sequence's rows before the group.
  int rows;     // Zero or less if the number is unused.
};

// The part of a PagedBatch that kernels are given. The rest changes from step to step, and would have to be patched
// into every layer of a graph.
struct PagedTables {
  static PagedTables of(const PagedBatch& batch) { return {batch.sequences, batch.pages.data}; }

  Table<const PagedSequence> sequences;
  const int* pages;
};

// Calls use(std::integral_constant<int, n>()) with the least head size n that has kernels and holds a narrow head.
template <class Use>
void with_head_capacity(int head_size, const Use& use) {
  if (head_size <= 64) return use(std::integral_constant<int, 64>());
  if (head_size <= 128) return use(std::integral_constant<int, 128>());
  use(std::integral_constant<int, kWidestNarrowHead>());
}

// Calls use(std::integral_constant<CacheType, type>()).
template <class Use>
constexpr void with_cache_type(CacheType type, const Use& use) {
  if (type == CacheType::f32) return use(std::integral_constant<CacheType, CacheType::f32>());
  if (type == CacheType::f16) return use(std::integral_constant<CacheType, CacheType::f16>());
  use(std::integral_constant<CacheType, CacheType::int8>());
}

}  // namespace myna::cuda
