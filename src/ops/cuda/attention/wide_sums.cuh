#pragma once

#include <cmath>

#include "ops/cuda/attention/reading.cuh"

// The two products of a block's queries with one span of wide heads. For the first, each warp takes a page of keys. For
// the second, each takes 64 channels of all the span's values. So each key and value is loaded once, straight into
// registers, and only the queries, the scores and the weights pass through shared memory. One class does it on tensor
// cores and one in floats.
namespace myna::cuda {

inline constexpr int kSpanPages = kSpan / kPageTokens;
inline constexpr int kWarpChannels = 64;
inline constexpr int kBlockChannels = kSpanPages * kWarpChannels;

// The tokens of a span. Those after the last may be stale or have no page, so it stands in for them.
struct SpanPages {
  __device__ CachedVector vector(Side side, int token) const {
    const unsigned present = std::min(token, last);
    return head.in_page(pages[present / kPageTokens], side, present % kPageTokens);
  }

  const CachedHead& head;
  const int* pages;  // In shared memory.
  int last;
};

using SpanScores = float[kSpan];  // Of one query.

// For F16 and int8, whose scales are left to the caller. The queries are the columns of both products, 8 at a time, so
// a query's bits do not depend on kQueries.
template <CacheType kType, int kQueries>
class WideTensorCoreSums {
 public:
  using Query = Vector<Halves, CacheShape::kMaxHeadSize / 2 + 16>;  // The 16 and the 4 spread them over the banks.
  using Weights = Vector<Halves, kSpan / 2 + 4>;

  // Of a query, or of its weights.
  template <class Row>
  __device__ static void set_pair(Row& row, int index, float first, float second) {
    row[index] = narrow_saturating(first, second);
  }

  __device__ static void score(const SpanPages& span, int head_size, const Query* queries, SpanScores* scores) {
    constexpr int kSteps = 9;  // Of 32 channels, whose loads travel together.
    const int token = warp_index() * kPageTokens + quad_index();
    const std::array keys{pieces(span, Side::key, token), pieces(span, Side::key, token + 8)};
    std::array<std::array<FragmentC, 2>, kTiles> products{};
#pragma unroll 1
    for (int first = index_in_quad(); first < CacheShape::kMaxHeadSize / kChunk; first += 4 * kSteps) {
      std::array<std::array<Piece, 2>, kSteps> loaded{};
#pragma unroll
      for (int i = 0; i < 2 * kSteps; ++i) {
        if (first + i / 2 * 4 < head_size / kChunk)
          loaded[i / 2][i % 2] = load_published(keys[i % 2] + first + i / 2 * 4);
      }
#pragma unroll
      for (int step = 0; step < kSteps; ++step) multiply_keys(loaded[step], queries, first + 4 * step, products);
    }
#pragma unroll
    for (int i = 0; i < 4 * kTiles; ++i)
      scores[query_of(i / 4, i % 2)][token + i % 4 / 2 * 8] = products[i / 4][0][i % 4] + products[i / 4][1][i % 4];
  }

  // The block's channels are the `count` from `first` on.
  __device__ WideTensorCoreSums(int first, int count) : piece_((first + std::min(own_channel(), count - 1)) / kChunk) {}

  // Starts to load the first values, so that they travel while the weights are worked out.
  __device__ void fetch_values(const SpanPages& span, int first_page = 0) {
#pragma unroll
    for (int i = 0; i < 4 * kPagesAtOnce; ++i) {
      const int token = (first_page + i / 4) * kPageTokens + lane_token(i % 4);
      values_[i / 4][i % 4] = load_published(pieces(span, Side::value, token) + piece_);
    }
  }

  __device__ void add_values(const SpanPages& span, const Weights* weights, const float* fadings) {
#pragma unroll
    for (int i = 0; i < 16 * kTiles; ++i) sums_[i / 16][i / 4 % 4][i % 4] *= fadings[query_of(i / 16, i % 2)];
#pragma unroll 1
    for (int first = 0; first * kPageTokens <= std::min(span.last, kSpan - 1); first += kPagesAtOnce) {
      if (first > 0) fetch_values(span, first);
#pragma unroll
      for (int page = 0; page < kPagesAtOnce; ++page) multiply_values(values_[page], weights, first + page);
    }
  }

  // Calls use(query, channel, four) for the lane's sums. The channel counts from the block's first.
  template <class Use>
  __device__ void each_four(const Use& use) const {
#pragma unroll
    for (int i = 0; i < 4 * kTiles; ++i) {
      const FragmentC& low = sums_[i / 4][i & 2];
      const FragmentC& high = sums_[i / 4][(i & 2) + 1];
      use(query_of(i / 4, i % 2), own_channel() + 2 * (i & 2),
          Four{{low[i % 2], low[i % 2 + 2], high[i % 2], high[i % 2 + 2]}});
    }
  }

 private:
  static constexpr int kTiles = kQueries / 8;
  static constexpr int kPagesAtOnce = 4;
  using Piece = CachedPiece<kType>;

  __device__ static int own_channel() { return warp_index() * kWarpChannels + quad_index() * kChunk; }
  __device__ static int query_of(int tile, int column) { return 8 * tile + 2 * index_in_quad() + column; }

  __device__ static const Piece* pieces(const SpanPages& span, Side side, int token) {
    return computed_once(reinterpret_cast<const Piece*>(span.vector(side, token).channels));
  }

  // The order of the channels is free, so a lane multiplies the 8 neighbours that it has loaded.
  __device__ static void multiply_keys(const std::array<Piece, 2>& keys, const Query* queries, int piece,
                                       std::array<std::array<FragmentC, 2>, kTiles>& products) {
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
      const auto query = load_vector<4>(queries[8 * tile + quad_index()].data() + 4 * piece);
#pragma unroll
      for (int i = 0; i < 4; i += 2) {
        const FragmentA rows{keys[0].pair(i), keys[1].pair(i), keys[0].pair(i + 1), keys[1].pair(i + 1)};
        multiply_accumulate(rows, {query[i], query[i + 1]}, products[tile][i / 2]);
      }
    }
  }

  __device__ void multiply_values(const std::array<Piece, 4>& values, const Weights* weights, int page) {
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
      const Halves* own = weights[8 * tile + quad_index()].data() + page * kPageTokens / 2 + index_in_quad();
      const FragmentB column{own[0], own[4]};
#pragma unroll
      for (int pair = 0; pair < 4; ++pair) multiply_accumulate(transposed(values, pair), column, sums_[tile][pair]);
    }
  }

  int piece_;
  std::array<std::array<Piece, 4>, kPagesAtOnce> values_;
  std::array<std::array<FragmentC, 4>, kTiles> sums_{};  // For each pair of a piece's channels.
};

// For float32. In the first product, two lanes share a key. In the second, a lane has four channels of half the
// queries.
template <int kQueries>
class WideFloatSums {
 public:
  using Query = Vector<float, CacheShape::kMaxHeadSize>;
  using Weights = Vector<float, kSpan>;

  template <class Row>
  __device__ static void set_pair(Row& row, int index, float first, float second) {
    store_vector<float, 2>({{first, second}}, &row[2 * index]);
  }

  __device__ static void score(const SpanPages& span, int head_size, const Query* queries, SpanScores* scores) {
    const int token = thread_index() / 2;
    const auto* key = reinterpret_cast<const float*>(span.vector(Side::key, token).channels);
    std::array<Four, kQueries> sums{};
#pragma unroll 2
    for (int channel = thread_index() % 2 * 4; channel < head_size; channel += 8) {
      const Four four = load_vector<4>(key + channel);
#pragma unroll
      for (int i = 0; i < kQueries; ++i) add_product(load_vector<4>(queries[i].data() + channel), four, sums[i]);
    }
#pragma unroll
    for (int i = 0; i < kQueries; ++i) {
      const float sum = reduce_lanes<Sum, 2>((sums[i][0] + sums[i][1]) + (sums[i][2] + sums[i][3]));
      if (thread_index() % 2 == 0) scores[i][token] = sum;
    }
  }

  __device__ WideFloatSums(int first, int count) : channel_(first + std::min(own_channel(), count - 4)) {}

  __device__ void fetch_values(const SpanPages& /*span*/) {}

  __device__ void add_values(const SpanPages& span, const Weights* weights, const float* fadings) {
#pragma unroll
    for (int i = 0; i < 4 * kOwn; ++i) sums_[i / 4][i % 4] *= fadings[query_of(i / 4)];
#pragma unroll 4
    for (int token = 0; token <= std::min(span.last, kSpan - 1); ++token) {
      const Four four =
          load_vector<4>(reinterpret_cast<const float*>(span.vector(Side::value, token).channels) + channel_);
#pragma unroll
      for (int i = 0; i < kOwn; ++i) {
        const float weight = weights[query_of(i)][token];
        add_product({{weight, weight, weight, weight}}, four, sums_[i]);
      }
    }
  }

  template <class Use>
  __device__ void each_four(const Use& use) const {
#pragma unroll
    for (int i = 0; i < kOwn; ++i) use(query_of(i), own_channel(), sums_[i]);
  }

 private:
  static constexpr int kOwn = kQueries / 2;

  __device__ static int own_channel() { return thread_index() / 2 * 4; }
  __device__ static int query_of(int i) { return 2 * i + thread_index() % 2; }

  __device__ static void add_product(const Four& a, const Four& b, Four& sums) {
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[i] = std::fma(a[i], b[i], sums[i]);
  }

  int channel_;
  std::array<Four, kOwn> sums_{};
};

template <CacheType kType, int kQueries>
using WideSums =
    std::conditional_t<kType == CacheType::f32, WideFloatSums<kQueries>, WideTensorCoreSums<kType, kQueries>>;

}  // namespace myna::cuda
