#include <cmath>

#include "ops/cuda/attention/kernels.h"
#include "ops/cuda/attention/reading.cuh"
#include "ops/cuda/kernels/reduce.cuh"

// Attention for long prompts, after Dao, "FlashAttention-2", arXiv 2307.08691.
namespace myna::cuda {
namespace {

constexpr int kWarps = 4;
constexpr int kWarpRows = 16;
constexpr int kBlockRowBits = 6;
static_assert(1 << kBlockRowBits == kWarps * kWarpRows);

// The grid is [query head, group of a sequence's rows]. A lane's sums belong to two queries, 8 rows apart. A tile's
// values are fetched while its scores are worked out, and the next keys while the values are weighted.
template <CacheType kType, int kSize>
struct AttendByTiles {
  static constexpr int kThreads = kWarps * kLanes;
  static constexpr int kResidentBlocks = kSize == 64 ? 3 : 2;
  static constexpr int kKeys = kSize <= 128 ? 64 : 32;
  static constexpr int kWarpKeys = kKeys / kWarps;  // A warp fetches these, and they lie in one page.
  using Tile = Halves[kKeys][kSize / 2 + 4];        // The 4 spreads the rows over the banks.
  using Scores = std::array<FragmentC, kKeys / 8>;
  using Queries = std::array<FragmentA, kSize / 16>;

  struct Shared {
    alignas(16) Tile keys;
    alignas(16) Tile values;
  };

  struct Running {
    std::array<FragmentC, kSize / 8> sums{};
    std::array<float, 2> largest{kNoScore, kNoScore};
    std::array<float, 2> total{};  // This lane's part.
  };

  // Where a warp's keys of a tile are. Tokens past the end may be stale or have no page, so the last stands in for
  // them.
  struct Place {
    __device__ Place(const CachedHead& head, int first_key, int end) {
      const int first = std::min(first_key + warp_index() * kWarpKeys, end - 1);
      page = head.page_of(first);
      first_token = first & (kPageTokens - 1);
      last_token = first_token + end - 1 - first;
    }

    int page, first_token, last_token;
  };

  // The channels past the head's end repeat its first ones. They meet zeros in the queries, and are not stored.
  __device__ void start_fetch(const CachedHead& head, Side side, const Place& place, Tile& tile) const {
    constexpr int kChunks = kSize / kChunk;
    const int channel = lane_index() % kChunks * kChunk;
    const int from = channel < size_of(side, shape) ? channel : 0;
#pragma unroll
    for (int i = 0; i < kWarpKeys; i += kLanes / kChunks) {
      const int key = i + lane_index() / kChunks;
      const CachedVector vector = head.in_page(place.page, side, std::min(place.first_token + key, place.last_token));
      Halves* to = &tile[warp_index() * kWarpKeys + key][channel / 2];
      if constexpr (kType == CacheType::f16) {
        start_copy(vector.channels + 2 * from, shared_address(to));
      } else {
        const Chunk chunk = read_chunk(kType, vector, from);
        Vector<Halves, kChunk / 2> pairs;
#pragma unroll
        for (int j = 0; j < kChunk / 2; ++j) pairs[j] = narrow_saturating(chunk[2 * j], chunk[2 * j + 1]);
        store_vector(pairs, to);
      }
    }
    close_copy_group();
  }

  __device__ Queries read_queries(const std::array<int, 2>& rows) const {
    const int column = block_x() * shape.head_size + 2 * index_in_quad();
    const std::array starts{computed_once(queries.row(rows[0]) + column), computed_once(queries.row(rows[1]) + column)};
    Queries fragments;
#pragma unroll
    for (int i = 0; i < kSize / 4; ++i) {
      const bool present = i / 2 * 8 < shape.head_size;
      const float* pair = starts[i % 2] + (present ? i / 2 * 8 : 0);
      const Halves narrowed = narrow_saturating(pair[0], pair[1]);
      fragments[i / 4][i % 4] = present ? narrowed : 0;
    }
    return fragments;
  }

  __device__ static Scores score(const Queries& fragments, const Tile& keys) {
    const int matrix = lane_index() / 8;
    Scores scores{};
#pragma unroll
    for (int step = 0; step < kSize / 16; ++step) {
#pragma unroll
      for (int j = 0; j < kKeys / 8; j += 2) {
        const auto b =
            load_matrices<false>(&keys[8 * (j + matrix / 2) + lane_index() % 8][8 * step + 4 * (matrix % 2)]);
        multiply_accumulate(fragments[step], {b[0], b[1]}, scores[j]);
        multiply_accumulate(fragments[step], {b[2], b[3]}, scores[j + 1]);
      }
    }
    return scores;
  }

  // Turns the scores of one of the lane's queries into weights, and fades its sums to match.
  template <int kQuery>
  __device__ void weigh(Scores& scores, int first_key, KeyRange visible, int position, Running& run) const {
    const auto own = [&](int i) -> float& { return scores[i / 2][2 * kQuery + i % 2]; };
    const auto key = [&](int i) { return first_key + i / 2 * 8 + 2 * index_in_quad() + i % 2; };
    if (shapes_scores(options)) {
#pragma unroll
      for (int i = 0; i < kKeys / 4; ++i) own(i) = shaped_score(options, own(i), block_x(), key(i) - position);
    } else {
#pragma unroll
      for (int i = 0; i < kKeys / 4; ++i) own(i) *= options.scale * kLog2E;
    }
    if (first_key < visible.begin || first_key + kKeys > visible.end) {
#pragma unroll
      for (int i = 0; i < kKeys / 4; ++i) {
        if (!is_in(visible, key(i))) own(i) = -kInfinity;
      }
    }
    float largest = run.largest[kQuery];
#pragma unroll
    for (int i = 0; i < kKeys / 4; ++i) largest = std::fmax(largest, own(i));
    largest = reduce_lanes<Largest, 4>(largest);
    const float fading = fast_exp2(run.largest[kQuery] - largest);
    run.largest[kQuery] = largest;
    run.total[kQuery] *= fading;
#pragma unroll
    for (int i = 0; i < kKeys / 4; ++i) {
      own(i) = fast_exp2(own(i) - largest);
      run.total[kQuery] += own(i);
    }
#pragma unroll
    for (int i = 0; i < kSize / 4; ++i) run.sums[i / 2][2 * kQuery + i % 2] *= fading;
  }

  __device__ static void add_values(const Scores& weights, const Tile& values, Running& run) {
    const int matrix = lane_index() / 8;
#pragma unroll
    for (int step = 0; step < kKeys / 16; ++step) {
      const FragmentC& left = weights[2 * step];
      const FragmentC& right = weights[2 * step + 1];
      const FragmentA a{narrow(left[0], left[1]), narrow(left[2], left[3]), narrow(right[0], right[1]),
                        narrow(right[2], right[3])};
#pragma unroll
      for (int j = 0; j < kSize / 8; j += 2) {
        const auto b =
            load_matrices<true>(&values[16 * step + 8 * (matrix % 2) + lane_index() % 8][4 * (j + matrix / 2)]);
        multiply_accumulate(a, {b[0], b[1]}, run.sums[j]);
        multiply_accumulate(a, {b[2], b[3]}, run.sums[j + 1]);
      }
    }
  }

  template <int kQuery>
  __device__ void store(const Running& run, const RowGroup& group) const {
    const float sink = fast_exp2(sink_score(options, block_x()) - run.largest[kQuery]);
    const float factor = 1 / (reduce_lanes<Sum, 4>(run.total[kQuery]) + sink);
    if (own_row(kQuery) >= group.rows) return;
    float* row =
        computed_once(out.row(group.row(own_row(kQuery))) + block_x() * shape.value_size + 2 * index_in_quad());
#pragma unroll
    for (int i = 0; i < kSize / 8; ++i) {
      const Vector<float, 2> pair{{run.sums[i][2 * kQuery] * factor, run.sums[i][2 * kQuery + 1] * factor}};
      if (8 * i < shape.value_size) store_vector(pair, row + 8 * i);
    }
  }

  __device__ static int own_row(int query) { return warp_index() * kWarpRows + 8 * query + quad_index(); }

  __device__ static void await_tile() {
    await_copy_groups<0>();
    sync_block();
  }

  __device__ void operator()(Shared& shared) const {
    // A causal sequence's last rows have the most keys, so they start first.
    const RowGroup group = RowGroup::find(tables.sequences, grid_size().y - 1 - block_y(), kBlockRowBits);
    if (group.rows <= 0) return;
    const int start = group.keys(0, options).begin & -kPageTokens;
    const int end = group.keys(group.rows - 1, options).end;
    const CachedHead head(layer, {.type = kType, .head_size = shape.head_size, .value_size = shape.value_size},
                          block_x() / sharing, tables.pages + group.sequence.first_page);
    Place place(head, start, end);
    start_fetch(head, Side::key, place, shared.keys);

    // Rows past the group's last repeat it, and are not stored.
    const std::array rows{std::min(own_row(0), group.rows - 1), std::min(own_row(1), group.rows - 1)};
    const std::array visible{group.keys(rows[0], options), group.keys(rows[1], options)};
    const Queries fragments = read_queries({group.row(rows[0]), group.row(rows[1])});
    Running run;
    for (int first = start; first < end; first += kKeys) {
      await_tile();
      start_fetch(head, Side::value, place, shared.values);
      place = Place(head, first + kKeys, end);
      Scores scores = score(fragments, shared.keys);
      weigh<0>(scores, first, visible[0], group.position(rows[0]), run);
      weigh<1>(scores, first, visible[1], group.position(rows[1]), run);
      await_tile();
      if (first + kKeys < end) start_fetch(head, Side::key, place, shared.keys);
      add_values(scores, shared.values, run);
    }
    store<0>(run, group);
    store<1>(run, group);
  }

  Tensor queries, out;
  LayerPages layer;
  CacheShape shape;
  PagedTables tables;
  AttentionOptions options;
  int sharing;  // Query heads for each head of the cache.
};

template <CacheType kType>
void launch_tiles(Queue& queue, const AttentionCall& call) {
  const auto& [queries, cache, batch, options, out] = call;
  const Grid grid{call.query_heads(), RowGroup::first_of(batch.sequences.size, queries.rows, kBlockRowBits)};
  with_head_capacity(cache.shape.head_size, [&]<int kSize>(std::integral_constant<int, kSize>) {
    launch(queue, grid,
           AttendByTiles<kType, kSize>{call.queries, call.out, LayerPages::of(call.cache), call.cache.shape,
                                       PagedTables::of(call.batch), call.options, grid.x / call.cache.shape.heads});
  });
}

}  // namespace

void attend_by_tiles(Queue& queue, const AttentionCall& call) {
  if (call.cache.shape.type == CacheType::f16) return launch_tiles<CacheType::f16>(queue, call);
  launch_tiles<CacheType::int8>(queue, call);
}

}  // namespace myna::cuda
