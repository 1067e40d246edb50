#pragma once

#include <algorithm>
#include <bit>

#include "ops/cuda/attention/attention.h"

// The kernels that attention.cpp chooses among.
namespace myna::cuda {

// Up to this size, a warp can hold a whole head's sums in its registers.
inline constexpr int kWidestNarrowHead = 256;

// The keys of few rows are cut into spans of this many, which several blocks take in turn. PagedForm::kForgetStep must
// be a multiple of it.
inline constexpr int kSpan = 128;

// Rotates the queries in place, and writes the rotated keys and the values that follow them to the cache.
void rotate_and_write_cache(Queue& queue, const AttentionCall& call, const HeadRotation& rotation);

// For few rows, or a cache of floats. With a `rotation`, each sequence has one row, and the kernel also does the work
// of rotate_and_write_cache.
void attend_in_groups(Queue& queue, const AttentionCall& call, const HeadRotation* rotation);

// For many rows, and a cache that is not of floats.
void attend_by_tiles(Queue& queue, const AttentionCall& call);

// In place of both, for heads that are not narrow.
void attend_to_wide_heads(Queue& queue, const AttentionCall& call);

// No sequence of the batch has more.
inline int most_spans(const PagedBatch& batch) {
  const int pages = std::min(batch.pages.size, (batch.longest - 1) / kPageTokens + 1);
  return std::max(1, divide_up(pages, kSpan / kPageTokens));
}

// The exponent of the least power of two that reaches `count`.
inline int bits_for(int count) { return std::bit_width(static_cast<unsigned>(count - 1)); }

}  // namespace myna::cuda
