#include <cmath>

#include "ops/cuda/attention/reading.cuh"
#include "ops/cuda/kernels/reduce.cuh"

namespace myna::cuda {
namespace {

constexpr int kSplits = 8;

// Softmax attention over some of the keys. Scores are in bits.
template <int kSize>
struct Partial {
  float sums[kSize];  // Of values, each weighted by 2^(score - largest).
  float largest, total;
};

// One channel of several partials taken together.
struct Merged {
  template <class Load, int kSize>
  __device__ static Merged of(const Partial<kSize>* parts, int count, int channel, const Load& load) {
    Merged merged;
    for (int i = 0; i < count; ++i) merged.largest = std::max(merged.largest, load(&parts[i].largest));
    for (int i = 0; i < count; ++i) {
      const float weight = std::exp2(load(&parts[i].largest) - merged.largest);
      merged.sum += weight * load(&parts[i].sums[channel]);
      merged.total += weight * load(&parts[i].total);
    }
    return merged;
  }

  float sum = 0, largest = kNoScore, total = 0;
};

// The grid is [row, head, split]. A round is a few pages, and the splits take rounds in turn. In a block, a team of 8
// lanes takes one token of every page. The split that finishes last merges them all.
template <CacheType kType, int kSize>
struct AttendByRows : AttentionCall {
  static constexpr int kTeam = 8;
  static constexpr int kThreads = kTeam * kPageTokens;
  static constexpr int kChunks = kSize / (kTeam * kChunk);  // Of a lane.
  static constexpr int kRoundPages = 4 / kChunks;
  static constexpr int kRoundKeys = kRoundPages * kPageTokens;
  using Share = std::array<float, kChunks * kChunk>;  // A lane's channels.

  struct Shared {
    Partial<kSize> of_teams[kPageTokens];
    bool last;
  };

  struct Running {
    Share sums{};
    float largest = kNoScore, total = 0;
  };

  __device__ static int channel_of(int i) {
    return (i / kChunk * kTeam + thread_index() % kTeam) * kChunk + i % kChunk;
  }

  __device__ Share read(const CachedHead& head, Side side, int key, bool visible) const {
    Share share{};
#pragma unroll
    for (int first = 0; first < kChunks * kChunk; first += kChunk) {
      if (!visible || channel_of(first) >= cache.shape.head_size) continue;
      const Chunk chunk = read_chunk(kType, head, side, key, channel_of(first));
#pragma unroll
      for (int i = 0; i < kChunk; ++i) share[first + i] = chunk[i];
    }
    return share;
  }

  __device__ void take_round(const Share& query, const CachedHead& head, KeyRange range, int first_key,
                             Running& run) const {
    std::array<Share, kRoundPages> keys;
    std::array<Share, kRoundPages> values;
#pragma unroll
    for (int page = 0; page < kRoundPages; ++page) {
      const int key = first_key + page * kPageTokens;
      keys[page] = read(head, Side::key, key, range.holds(key));
      values[page] = read(head, Side::value, key, range.holds(key));
    }
#pragma unroll
    for (int page = 0; page < kRoundPages; ++page) {
      float score = 0;
#pragma unroll
      for (int i = 0; i < kChunks * kChunk; ++i) score += query[i] * keys[page][i];
      score = reduce_lanes<Sum, kTeam>(score);
      if (!range.holds(first_key + page * kPageTokens)) continue;
      const float largest = std::max(run.largest, score);
      const float fading = std::exp2(run.largest - largest);
      const float weight = std::exp2(score - largest);
#pragma unroll
      for (int i = 0; i < kChunks * kChunk; ++i) run.sums[i] = run.sums[i] * fading + weight * values[page][i];
      run.total = run.total * fading + weight;
      run.largest = largest;
    }
  }

  __device__ void merge(Shared& shared, int busy_splits, float* result) const {
    const int pair = block_x() * (queries.columns / cache.shape.head_size) + block_y();
    for (int channel = thread_index(); channel < cache.shape.head_size; channel += kThreads) {
      const Merged merged = Merged::of(shared.of_teams, kPageTokens, channel, [](const float* at) { return *at; });
      if (busy_splits == 1) {
        result[channel] = merged.sum / merged.total;
        continue;
      }
      Partial<kSize>& own = partials[pair * kSplits + block_z()];
      own.sums[channel] = merged.sum;
      if (channel == 0) own.largest = merged.largest;
      if (channel == 0) own.total = merged.total;
    }
    if (busy_splits == 1) return;

    publish();
    sync_block();
    if (thread_index() == 0) shared.last = count_up(&arrivals[pair]) == busy_splits - 1;
    sync_block();
    if (!shared.last) return;
    publish();
    if (thread_index() == 0) arrivals[pair] = 0;
    for (int channel = thread_index(); channel < cache.shape.head_size; channel += kThreads) {
      const Merged merged = Merged::of(&partials[pair * kSplits], busy_splits, channel,
                                       [](const float* at) { return load_published(at); });
      result[channel] = merged.sum / merged.total;
    }
  }

  __device__ void operator()(Shared& shared) const {
    const PagedSequence sequence = sequence_of(batch.sequences, block_x());
    const KeyRange range = visible_keys(sequence, block_x() - sequence.first_row, options);
    const int start = range.begin / kPageTokens * kPageTokens;
    const int busy_splits = arrivals == nullptr ? 1 : std::min(int{kSplits}, divide_up(range.end - start, kRoundKeys));
    if (block_z() >= busy_splits) return;

    const int column = block_y() * cache.shape.head_size;
    Share query{};
#pragma unroll
    for (int i = 0; i < kChunks * kChunk; ++i) {
      if (channel_of(i) < cache.shape.head_size)
        query[i] = queries.row(block_x())[column + channel_of(i)] * (options.scale* kLog2E);
    }
    const CachedHead head = head_for_query(*this, sequence, block_y());
    const int team = thread_index() / kTeam;
    Running run;
    for (int first = start + block_z() * kRoundKeys; first < range.end; first += busy_splits * kRoundKeys)
      take_round(query, head, range, first + team, run);

    Partial<kSize>& own = shared.of_teams[team];
#pragma unroll
    for (int i = 0; i < kChunks * kChunk; ++i) own.sums[channel_of(i)] = run.sums[i];
    if (thread_index() % kTeam == 0) own.largest = run.largest;
    if (thread_index() % kTeam == 0) own.total = run.total;
    sync_block();
    merge(shared, busy_splits, out.row(block_x()) + column);
  }

  int* arrivals;
  Partial<kSize>* partials;  // [row, head, split]
};

template <CacheType kType>
void launch_rows(Queue& queue, const AttentionCall& call, int* arrivals) {
  with_head_capacity(call.cache.shape.head_size, [&]<int kSize>(std::integral_constant<int, kSize>) {
    Scratch scratch(queue);
    const Grid grid{call.queries.rows, call.queries.columns / call.cache.shape.head_size,
                    arrivals == nullptr ? 1 : kSplits};
    auto* partials = arrivals == nullptr ? nullptr : scratch.take<Partial<kSize>>(grid.x * grid.y * kSplits);
    launch(queue, grid, AttendByRows<kType, kSize>{call, arrivals, partials});
  });
}

}  // namespace

void attend_by_rows(Queue& queue, const AttentionCall& call, int* arrivals) {
  switch (call.cache.shape.type) {
    case CacheType::f32: return launch_rows<CacheType::f32>(queue, call, arrivals);
    case CacheType::f16: return launch_rows<CacheType::f16>(queue, call, arrivals);
    case CacheType::int8: return launch_rows<CacheType::int8>(queue, call, arrivals);
  }
}

}  // namespace myna::cuda
