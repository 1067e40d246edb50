#pragma once

#include <cmath>

#include "ops/cuda/attention/partials.cuh"

// How a warp attends with a group of queries to a few tokens at a time, which it loads straight into registers. One
// class does it on tensor cores and one in floats. In both, quad g keeps the softmax of query g.
//
// A `Source` says whether it `holds` a token of those few, gives its `vector` and its `pieces`, and can `read` from
// those. A token that is not fetched keeps what its registers had, which is finite, so that a weight of zero cancels
// it.
namespace myna::cuda {

// The most queries of a group. Wider heads have fewer, so that the partials of a block fit in Turing's shared memory.
template <int kSize>
inline constexpr int kGroupQueries = kSize <= 128 ? 8 : 4;

// A quad past the group's last query works on whatever shared memory holds, and its results are not stored.
template <int kSize>
__device__ int quad_query() {
  return quad_index() % kGroupQueries<kSize>;
}

// A quad's softmax so far. A key with a score of minus infinity changes no bit of it, nor of the sums.
struct RunningSoftmax {
  // Makes room for the scores of the quad's lanes, and returns what the sums so far must be multiplied by.
  __device__ float rise_to(float score) {
    const float before = largest;
    largest = reduce_lanes<Largest, 4>(std::max(largest, score));
    const float fading = fast_exp2(before - largest);
    total = rounded_product(total, fading);
    return fading;
  }

  __device__ float weight(float score) const { return fast_exp2(score - largest); }

  template <int kSize>
  __device__ void store(Partial<kSize>* partials, int queries) const {
    const float sum = reduce_lanes<Sum, 4>(total);
    if (quad_index() < queries && index_in_quad() == 0) partials[quad_index()].largest_and_total = {{largest, sum}};
  }

  float largest = kNoScore;
  float total = 0;  // Of this lane's weights.
};

// Fetches piece `own + step` of a token's `count` pieces. `step` is a constant, and becomes part of the instruction.
template <class Source, class Piece>
__device__ void fetch_piece(const Source& source, int token, int own, int step, int count, Piece& piece) {
  const auto* pieces = source.template pieces<Piece>(token, own);
  if (source.holds(token) && own + step < count) piece = source.read(pieces + step);
}

// For F16 and int8, a page at a time. The first product is queries x keys, which leaves the scores just where the
// second product, values x weights, wants them. The order of the channels is free, so a lane loads 8 neighbours at
// once.
template <CacheType kType, int kSize>
class TensorCoreSums {
 public:
  static constexpr int kTokens = kPageTokens;
  static constexpr int kScores = 4;  // Of a lane.
  static constexpr CacheType kQueryType = CacheType::f16;
  using Query = Vector<Halves, kSize / 2 + 16>;  // The 16 spreads the queries over the banks.
  using Scores = std::array<float, kScores>;

  // Of a lane's scores and values.
  __device__ static int token(int i) { return lane_token(i); }

  template <Side kSide, class Source>
  __device__ void fetch(const Source& source, int head_size) {
#pragma unroll
    for (int i = 0; i < kSize / 16; ++i) {
      if constexpr (kSide == Side::key)
        fetch_piece(source, i % 2 * 8 + quad_index(), index_in_quad(), i / 2 * 4, head_size / kChunk,
                    keys_[i % 2][i / 2]);
      else
        fetch_piece(source, token(i % 4), quad_index(), i / 4 * 8, head_size / kChunk, values_[i / 4][i % 4]);
    }
    if constexpr (kHasScales) {
#pragma unroll
      for (int i = 0; i < kScores; ++i) {
        if (source.holds(token(i))) scales_[static_cast<int>(kSide)][i] = source.read(source.vector(token(i)).scale);
      }
    }
  }

  __device__ Scores score(const Query* queries, int /*count*/) const {
    const Halves* query = queries[quad_query<kSize>()].data() + 4 * index_in_quad();
    std::array<FragmentC, 2> products{};
#pragma unroll
    for (int i = 0; i < kSize / 32; ++i) {
      const auto pairs = load_vector<4>(query + 16 * i);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const int first = j / 2 * 2;
        const Piece& key = keys_[j % 2][i];
        // Rows 8 to 15 of the product are not used, so they take whatever is in place.
        const FragmentA rows{pairs[first], pairs[1], pairs[first + 1], pairs[3]};
        multiply_accumulate(rows, {key.pair(first), key.pair(first + 1)}, products[j % 2]);
      }
    }
    Scores scores;
#pragma unroll
    for (int i = 0; i < kScores; ++i) scores[i] = products[i / 2][i % 2] * (kHasScales ? scales_[0][i] : 1);
    return scores;
  }

  __device__ void add_values(const Scores& scores, RunningSoftmax& softmax, int /*count*/) {
    // An int8 value's scale joins its weight in the exponent, so that F16 holds their product at any magnitude.
    Scores exponents = scores;
    float largest = -kInfinity;
#pragma unroll
    for (int i = 0; i < kScores; ++i) {
      if constexpr (kHasScales) exponents[i] += std::log2(scales_[1][i]);
      largest = std::max(largest, exponents[i]);
    }
    const float fading = softmax.rise_to(largest);
#pragma unroll
    for (int i = 0; i < kScores; ++i) softmax.total += softmax.weight(scores[i]);
    const FragmentB weights{narrow(softmax.weight(exponents[0]), softmax.weight(exponents[1])),
                            narrow(softmax.weight(exponents[2]), softmax.weight(exponents[3]))};

    const std::array fadings{shuffle(fading, 8 * index_in_quad()), shuffle(fading, 8 * index_in_quad() + 4)};
#pragma unroll
    for (int j = 0; j < kSize / 16; ++j) {
#pragma unroll
      for (int i = 0; i < 4; ++i) sums_[j][i] *= fadings[i % 2];
      multiply_accumulate(transposed(values_[j / 4], j % 4), weights, sums_[j]);
    }
  }

  __device__ void store(Partial<kSize>* partials, int count) const {
#pragma unroll
    for (int i = 0; i < kSize / 16; ++i) {
      const int j = i / 2 * 2;
      const int query = 2 * index_in_quad() + i % 2;
      const Four four{{sums_[j][i % 2], sums_[j][i % 2 + 2], sums_[j + 1][i % 2], sums_[j + 1][i % 2 + 2]}};
      if (query < count) store_vector(four, &partials[query].sums[j / 4 * 64 + kChunk * quad_index() + j % 4 * 2]);
    }
  }

 private:
  static constexpr bool kHasScales = kType == CacheType::int8;
  using Piece = CachedPiece<kType>;

  std::array<std::array<Piece, kSize / 32>, 2> keys_{};  // Of tokens g and g + 8.
  std::array<std::array<Piece, kScores>, kSize / 64> values_{};
  std::array<Scores, 2> scales_{{{1, 1, 1, 1}, {1, 1, 1, 1}}};  // By side.
  std::array<FragmentC, kSize / 16> sums_{};  // Of queries 2 t and 2 t + 1, for each pair of channels in `values_`.
};

// For float32, 4 tokens at a time, so that even a short sequence is spread over several warps. Lane 4 g + t has an
// eighth of key t, and a 32nd of each value.
template <int kSize>
class FloatSums {
 public:
  static constexpr int kTokens = 4;
  static constexpr int kScores = 1;
  static constexpr CacheType kQueryType = CacheType::f32;
  using Query = Vector<float, kSize>;
  using Scores = std::array<float, kScores>;

  __device__ static int token(int /*i*/) { return index_in_quad(); }

  template <Side kSide, class Source>
  __device__ void fetch(const Source& source, int head_size) {
    if constexpr (kSide == Side::key) {
#pragma unroll
      for (int i = 0; i < kShare; ++i)
        fetch_piece(source, index_in_quad(), quad_index(), 8 * i, head_size / 4, key_[i]);
    } else {
#pragma unroll
      for (int i = 0; i < kTokens * kPieces; ++i) {
        fetch_piece(source, i / kPieces, lane_index(), i % kPieces * kLanes, head_size / kPieceSize,
                    values_[i / kPieces][i % kPieces]);
      }
    }
  }

  __device__ Scores score(const Query* queries, int count) const {
    float own = 0;
#pragma unroll 2
    for (int query = 0; query < count; ++query) {
      std::array<float, 4> sums{};
#pragma unroll
      for (int i = 0; i < kShare; ++i) {
        const auto four = load_vector<4>(queries[query].data() + key_channel(i));
#pragma unroll
        for (int j = 0; j < 4; ++j) sums[j] = std::fma(four[j], key_[i][j], sums[j]);
      }
      float sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
#pragma unroll
      for (int distance = kTokens; distance < kLanes; distance *= 2) sum += shuffle_xor(sum, distance);
      if (query == quad_index()) own = sum;
    }
    return {own};
  }

  __device__ void add_values(const Scores& scores, RunningSoftmax& softmax, int count) {
    const float fading = softmax.rise_to(scores[0]);
    const float weight = softmax.weight(scores[0]);
    softmax.total += weight;
#pragma unroll
    for (int query = 0; query < kGroupQueries<kSize>; ++query) {
      if (query >= count) break;
      const float its_fading = shuffle(fading, 4 * query);
#pragma unroll
      for (int i = 0; i < kShare; ++i) channel(sums_[query], i) *= its_fading;
#pragma unroll
      for (int t = 0; t < kTokens; ++t) {
        const float its_weight = shuffle(weight, 4 * query + t);
#pragma unroll
        for (int i = 0; i < kShare; ++i)
          channel(sums_[query], i) = std::fma(its_weight, channel(values_[t], i), channel(sums_[query], i));
      }
    }
  }

  __device__ void store(Partial<kSize>* partials, int count) const {
#pragma unroll
    for (int i = 0; i < kGroupQueries<kSize> * kPieces; ++i) {
      if (i / kPieces < count)
        store_vector(sums_[i / kPieces][i % kPieces], &partials[i / kPieces].sums[value_channel(i % kPieces)]);
    }
  }

 private:
  static constexpr int kShare = kSize / kLanes;  // A lane's channels of a value, which it loads in pieces.
  static constexpr int kPieceSize = std::min(kShare, 4);
  static constexpr int kPieces = kShare / kPieceSize;
  using Share = std::array<Vector<float, kPieceSize>, kPieces>;

  __device__ static int key_channel(int piece) { return 32 * piece + 4 * quad_index(); }
  __device__ static int value_channel(int piece) { return (piece * kLanes + lane_index()) * kPieceSize; }
  __device__ static float& channel(Share& share, int i) { return share[i / kPieceSize][i % kPieceSize]; }

  std::array<Four, kShare> key_{};
  std::array<Share, kTokens> values_{};
  std::array<Share, kGroupQueries<kSize>> sums_{};
};

template <CacheType kType, int kSize>
using WarpSums = std::conditional_t<kType == CacheType::f32, FloatSums<kSize>, TensorCoreSums<kType, kSize>>;

}  // namespace myna::cuda
