#include <cmath>

#include "ops/cuda/attention/partials.cuh"
#include "ops/cuda/attention/wide_sums.cuh"
#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/limits.h"

// Attention with heads too wide for one warp's registers, for any number of rows. A block takes queries that read the
// same head of the cache, such as all the heads of latent attention, and its warps share out each span of keys.
//
// For few rows, span s belongs to the block of split s % splits, and a second kernel merges a query's splits, starting
// from the one that has its first key. As in in_groups.cu, the order of the sums thus depends on that query alone.
namespace myna::cuda {
namespace {

constexpr int kMostSplits = 32;
using WidePartial = Partial<CacheShape::kMaxHeadSize>;

struct WideArguments {
  __device__ WidePartial* partials_of(int row, int head) const {
    return partials + ((row * shape.heads * sharing + head) << launched_bits);
  }

  Tensor queries, out;
  LayerPages layer;
  CacheShape shape;
  PagedTables tables;
  AttentionOptions options;
  int sharing;            // Query heads for each head of the cache.
  int head_bits;          // Query q of a block is its head q % 2^head_bits, in its row q / 2^head_bits.
  int row_bits;           // A block has up to 2^row_bits rows.
  int splits;             // A power of two.
  int launched_bits;      // The grid has only the 2^launched_bits splits that the longest sequence needs.
  WidePartial* partials;  // [row, query head, launched split], if there are several.
};

// The grid is [part of the heads that share a head of the cache, group of rows and split, that head and 512 channels of
// its values], so that the blocks which read the same keys run together.
template <CacheType kType, int kQueries>
struct AttendToWideHeads : WideArguments {
  static constexpr int kWarps = kSpanPages;
  static constexpr int kThreads = kWarps * kLanes;
  static constexpr int kLaneKeys = kSpan / kLanes;
  using Sums = WideSums<kType, kQueries>;
  using PerKey = std::array<float, kLaneKeys>;

  // A query. Those past the block's last row or head repeat it, and are not stored.
  struct Note {
    int row, head, position;
    bool is_stored;
    KeyRange keys;
    float sink;
    Vector<float, 2> largest_and_total;
  };

  struct Shared {
    Sums::Query queries[kQueries];
    Sums::Weights weights[kQueries];
    alignas(16) SpanScores scores[kQueries];
    Note notes[kQueries];
    float fadings[kQueries];
    int pages[2][kSpanPages];  // Of this span and of the next.
  };
  static_assert(sizeof(Shared) <= 64 << 10, "Turing has no more");

  __device__ int cache_head() const { return block_z() % shape.heads; }
  __device__ int first_channel() const { return block_z() / shape.heads * kBlockChannels; }
  __device__ int split() const { return block_y() & ((1 << launched_bits) - 1); }

  __device__ Note note_of(const RowGroup& group, int query) const {
    const int index = query >> head_bits;
    const int among_sharing = (block_x() << head_bits) + (query & ((1 << head_bits) - 1));
    const int own = std::min(index, group.rows - 1);
    const int head = cache_head() * sharing + std::min(among_sharing, sharing - 1);
    return {.row = group.row(own),
            .head = head,
            .position = group.position(own),
            .is_stored = index < group.rows && among_sharing < sharing,
            .keys = group.keys(own, options),
            .sink = sink_score(options, head),
            .largest_and_total = {{kNoScore, 0}}};
  }

  // The channels past the head's end are zeros.
  __device__ void read_queries(const RowGroup& group, Shared& shared) const {
    constexpr int kPairs = CacheShape::kMaxHeadSize / 2 / kLanes;
#pragma unroll 2
    for (int query = warp_index(); query < kQueries; query += kWarps) {
      const Note note = note_of(group, query);
      const float* channels = computed_once(queries.row(note.row) + note.head * shape.head_size + 2 * lane_index());
      std::array<std::array<float, 2>, kPairs> pairs{};
#pragma unroll
      for (int i = 0; i < kPairs; ++i) {
        if (2 * (i * kLanes + lane_index()) < shape.head_size)
          pairs[i] = {channels[2 * i * kLanes], channels[2 * i * kLanes + 1]};
      }
#pragma unroll
      for (int i = 0; i < kPairs; ++i)
        Sums::set_pair(shared.queries[query], i * kLanes + lane_index(), pairs[i][0], pairs[i][1]);
      if (lane_index() == 0) shared.notes[query] = note;
    }
  }

  __device__ static PerKey read_scales(const SpanPages& span, Side side) {
    PerKey scales;
#pragma unroll
    for (int i = 0; i < kLaneKeys; ++i)
      scales[i] = kType == CacheType::int8 ? *span.vector(side, kLaneKeys * lane_index() + i).scale : 1;
    return scales;
  }

  // A warp turns one query's products into weights. An int8 value's scale joins its weight in the exponent, so that F16
  // holds their product at any magnitude.
  __device__ void weigh(int query, int first_key, const std::array<PerKey, 2>& scales, Shared& shared) const {
    const Note note = shared.notes[query];
    PerKey scores = load_vector<kLaneKeys>(&shared.scores[query][kLaneKeys * lane_index()]);
    PerKey exponents;
    float largest = note.largest_and_total[0];
#pragma unroll
    for (int i = 0; i < kLaneKeys; ++i) {
      const int key = first_key + kLaneKeys * lane_index() + i;
      const float score = shaped_score(options, scores[i] * scales[0][i], note.head, key - note.position);
      scores[i] = is_in(note.keys, key) ? score : -kInfinity;
      exponents[i] = kType == CacheType::int8 ? scores[i] + std::log2(scales[1][i]) : scores[i];
      largest = std::max(largest, exponents[i]);
    }
    largest = reduce_lanes<Largest>(largest);
    float total = 0;
#pragma unroll
    for (int i = 0; i < kLaneKeys; i += 2) {
      total += fast_exp2(scores[i] - largest) + fast_exp2(scores[i + 1] - largest);
      Sums::set_pair(shared.weights[query], (kLaneKeys * lane_index() + i) / 2, fast_exp2(exponents[i] - largest),
                     fast_exp2(exponents[i + 1] - largest));
    }
    total = reduce_lanes<Sum>(total);
    sync_warp();
    if (lane_index() > 0) return;
    const float fading = shared.fadings[query] = fast_exp2(note.largest_and_total[0] - largest);
    shared.notes[query].largest_and_total = {{largest, std::fma(note.largest_and_total[1], fading, total)}};
  }

  __device__ void store(const Sums& sums, const Shared& shared) const {
    sums.each_four([&](int query, int in_block, const Four& four) {
      const Note& note = shared.notes[query];
      const int channel = first_channel() + in_block;
      if (!note.is_stored || channel >= shape.value_size) return;
      if (launched_bits == 0) {
        return store_vector(FourSums{four, note.largest_and_total}.mean(note.sink),
                            out.row(note.row) + note.head * shape.value_size + channel);
      }
      WidePartial& partial = partials_of(note.row, note.head)[split()];
      store_vector(four, &partial.sums[channel]);
      if (channel == 0) partial.largest_and_total = note.largest_and_total;
    });
  }

  __device__ void operator()(Shared& shared) const {
    // A causal sequence's last rows have the most keys, so they start first.
    const RowGroup group = RowGroup::find(tables.sequences, (grid_size().y - 1 - block_y()) >> launched_bits, row_bits);
    if (group.rows <= 0) return;
    const int first_span = span_of(group.keys(0, options).begin);
    const int end = group.keys(group.rows - 1, options).end;
    int first = (first_span + ((split() - first_span) & (splits - 1))) * kSpan;
    if (first >= end) return;

    const CacheShape held{.type = kType, .head_size = shape.head_size, .value_size = shape.value_size};
    const CachedHead head(layer, held, cache_head(), tables.pages + group.sequence.first_page);
    const auto page_from = [&](int key) { return head.page_of(std::min(key + warp_index() * kPageTokens, end - 1)); };
    const int first_page = page_from(first);
    read_queries(group, shared);
    if (lane_index() == 0) shared.pages[0][warp_index()] = first_page;
    sync_block();

    Sums sums(first_channel(), shape.value_size - first_channel());
    for (int turn = 0; first < end; first += splits * kSpan, turn ^= 1) {
      const SpanPages span{head, shared.pages[turn], end - 1 - first};
      const int next_page = page_from(first + splits * kSpan);
      const std::array scales{read_scales(span, Side::key), read_scales(span, Side::value)};
      Sums::score(span, shape.head_size, shared.queries, shared.scores);
      sums.fetch_values(span);
      sync_block();
      if (lane_index() == 0) shared.pages[turn ^ 1][warp_index()] = next_page;
#pragma unroll 2
      for (int query = warp_index(); query < kQueries; query += kWarps) weigh(query, first, scales, shared);
      sync_block();
      sums.add_values(span, shared.weights, shared.fadings);
    }
    store(sums, shared);
  }
};

// A thread takes four channels of one query.
struct MergeWideSplits : WideArguments {
  __device__ void operator()(int row, int index) const {
    const int head = 4 * index / shape.value_size, channel = 4 * index % shape.value_size;
    const PagedSequence sequence = sequence_of(tables.sequences, row);
    const KeyRange keys = RowGroup{sequence, row - sequence.first_row, 1}.keys(0, options);
    const int first = span_of(keys.begin), count = std::min(splits, span_of(keys.end - 1) + 1 - first);
    const WidePartial* own = partials_of(row, head);
    const FourSums all = merge<kMostSplits>([&](int i) {
      if (i >= count) return FourSums();
      const WidePartial& partial = own[(first + i) & (splits - 1)];
      return FourSums{load_vector<4>(&partial.sums[channel]), partial.largest_and_total};
    });
    store_vector(all.mean(sink_score(options, head)), out.row(row) + 4 * index);
  }
};

// This sets the order of a row's sums, so up to kFewRows it must not depend on the batch. More heads fill the card with
// fewer splits, which bounds the memory of their partials.
int splits_for(const AttentionCall& call) {
  return call.queries.rows > kFewRows ? 1 : std::clamp(512 >> bits_for(call.query_heads()), 8, kMostSplits);
}

template <CacheType kType, int kQueries>
void launch_wide(Queue& queue, WideArguments a) {
  a.head_bits = bits_for(std::min(a.sharing, kQueries));
  a.row_bits = bits_for(kQueries) - a.head_bits;
  const int groups = RowGroup::first_of(a.tables.sequences.size, a.queries.rows, a.row_bits);
  const Grid grid{divide_up(a.sharing, kQueries), groups << a.launched_bits,
                  a.shape.heads * divide_up(a.shape.value_size, kBlockChannels)};
  launch(queue, grid, AttendToWideHeads<kType, kQueries>{a});
}

}  // namespace

void attend_to_wide_heads(Queue& queue, const AttentionCall& call) {
  const CacheShape& shape = call.cache.shape;
  WideArguments a{.queries = call.queries,
                  .out = call.out,
                  .layer = LayerPages::of(call.cache),
                  .shape = shape,
                  .tables = PagedTables::of(call.batch),
                  .options = call.options,
                  .sharing = call.query_heads() / shape.heads,
                  .splits = splits_for(call)};
  a.launched_bits = bits_for(std::min(a.splits, most_spans(call.batch)));
  Scratch scratch(queue);
  const std::size_t parts = (std::size_t{1} * call.queries.rows * call.query_heads()) << a.launched_bits;
  if (a.launched_bits > 0) a.partials = scratch.take<WidePartial>(parts);

  // Blocks of 32 queries load the keys less often, which pays if they are more than half full and fill the card.
  const bool is_crowded = call.queries.rows * a.sharing > 16 * call.batch.sequences.size &&
                          parts > std::size_t{16} * queue.card().multiprocessors;
  with_cache_type(shape.type, [&](auto type) {
    constexpr CacheType kType = decltype(type)::value;
    if (is_crowded) return launch_wide<kType, kType == CacheType::f32 ? 8 : 32>(queue, a);
    launch_wide<kType, 8>(queue, a);
  });
  if (a.launched_bits > 0) for_each(queue, call.out.rows, call.out.columns / 4, MergeWideSplits{a});
}

}  // namespace myna::cuda
