#include "ops/cuda/sampling.h"

#include <bit>
#include <cmath>

#include "ops/cuda/kernels/reduce.cuh"

namespace myna::cuda {
namespace {

constexpr int kSamplingThreads = 512;
using Reducer = BlockReducer<kSamplingThreads>;

// The first index in [0, count) at which the weights add up to more than `fraction` of their total, or else the last
// that has any weight. Each thread adds up a run of neighbours.
template <class Weight>
__device__ int quantile(Reducer& block, int count, float fraction, const Weight& weight) {
  const int run = divide_up(count, kSamplingThreads);
  const int begin = thread_index() * run;
  const int end = std::min(begin + run, count);
  float through = 0;  // This thread's run, and then also those before it in the warp.
  for (int i = begin; i < end; ++i) through += weight(i);
  for (int distance = 1; distance < kLanes; distance *= 2) {
    const float earlier = shuffle(through, std::max(lane_index() - distance, 0));
    if (lane_index() >= distance) through += earlier;
  }
  const float before = shuffle(through, std::max(lane_index() - 1, 0));
  const float* of_warps = block.gather(through);
  float sum = lane_index() == 0 ? 0 : before;
  float total = 0;
  for (int warp = 0; warp < Reducer::kWarps; ++warp) {
    if (warp == warp_index()) sum += total;
    total += of_warps[warp];
  }

  int first_past = count;
  int last = 0;
  for (int i = begin; i < end && first_past == count; ++i) {
    const float own = weight(i);
    if (own == 0) continue;
    sum += own;
    last = i;
    if (sum > fraction * total) first_past = i;
  }
  first_past = -block.reduce<Largest>(-first_past);
  return first_past < count ? first_past : block.reduce<Largest>(last);
}

// A bitonic sort, highest first. `count` is a power of two.
__device__ void sort(Rank* ranks, int count) {
  for (int length = 2; length <= count; length *= 2) {
    for (int distance = length / 2; distance > 0; distance /= 2) {
      sync_block();
      for (int pair = thread_index(); pair < count / 2; pair += kSamplingThreads) {
        const int i = 2 * pair - (pair & (distance - 1));
        const Rank first = ranks[i];
        const Rank second = ranks[i + distance];
        if ((first < second) != ((i & length) == 0)) continue;
        ranks[i] = second;
        ranks[i + distance] = first;
      }
    }
  }
  sync_block();
}

// A block a row.
struct DrawToken {
  static constexpr int kThreads = kSamplingThreads;
  static constexpr int kSharedRanks = 4096;  // Enough for the codebooks of speech.

  struct Shared {
    Reducer block;
    Rank ranks[kSharedRanks];
  };

  __device__ int choose(Shared& shared) const {
    const float* row = logits.row(block_x());
    const Draw how = draws[block_x()];
    Rank* ranks = spilled == nullptr ? shared.ranks : spilled + std::int64_t{block_x()} * padded;
    Rank best = 0;
    for (int token = thread_index(); token < padded; token += kThreads) {
      ranks[token] = token < logits.columns && std::isfinite(row[token]) ? rank_of(row[token], token) : 0;
      best = std::max(best, ranks[token]);
    }
    best = shared.block.reduce<Largest>(best);
    if (best == 0) return 0;
    if (how.temperature == 0) return index_of(best);

    sort(ranks, padded);
    const auto weight = [&](int i) {
      return ranks[i] == 0 ? 0 : std::exp((row[index_of(ranks[i])] - row[index_of(best)]) / how.temperature);
    };
    int count = how.top_k == 0 ? logits.columns : std::min(how.top_k, logits.columns);
    if (how.top_p < 1) count = quantile(shared.block, count, how.top_p, weight) + 1;
    return index_of(ranks[quantile(shared.block, count, how.uniform, weight)]);
  }

  __device__ void operator()(Shared& shared) const {
    const int token = choose(shared);
    if (thread_index() == 0) out[block_x()] = token;
  }

  Tensor logits;
  Table<const Draw> draws;
  Table<int> out;
  Rank* spilled;  // [rows, padded], for a vocabulary that does not fit in shared memory.
  int padded;
};

// The tokens that a query is about.
struct Allowed {
  // Minus infinity for the others.
  __device__ float logit(int token) const {
    const bool unmasked = mask == nullptr || ((mask[token / 32] >> (token % 32)) & 1U) != 0;
    return unmasked && std::isfinite(row[token]) ? row[token] : -kInfinity;
  }

  // Among this thread's tokens.
  __device__ Rank best_below(Rank bound) const {
    Rank best = 0;
#pragma unroll 8
    for (int token = begin + thread_index(); token < end; token += kSamplingThreads) {
      const float value = logit(token);
      const Rank rank = value == -kInfinity ? 0 : rank_of(value, token);
      if (rank < bound) best = std::max(best, rank);
    }
    return best;
  }

  __device__ float log_total(Reducer& block, float largest, float temperature) const {
    float total = 0;
#pragma unroll 8
    for (int token = begin + thread_index(); token < end; token += kSamplingThreads)
      total += std::exp((logit(token) - largest) / temperature);
    return largest / temperature + std::log(block.reduce<Sum>(total));
  }

  const float* row;
  const std::uint32_t* mask;
  int begin, end;
};

// A block a query. Only its first thread writes.
struct Summarize {
  static constexpr int kThreads = kSamplingThreads;
  using Shared = Reducer;

  __device__ void operator()(Shared& block) const {
    const LogitQuery query = queries[block_x()];
    const Allowed allowed{logits.row(query.row), query.mask < 0 ? nullptr : &masks[query.mask], query.begin, query.end};
    LogitSummary& summary = out[block_x()];
    const bool writes = thread_index() == 0;
    if (writes) summary = {};

    Rank own = allowed.best_below(~Rank{0});
    Rank best = block.reduce<Largest>(own);
    if (best == 0) return;
    const float largest = allowed.row[index_of(best)];
    for (int place = 0; best != 0; ++place) {
      if (writes) summary.top[place] = {index_of(best), allowed.row[index_of(best)]};
      if (place + 1 >= query.top) break;
      if (own == best) own = allowed.best_below(best);
      best = block.reduce<Largest>(own);
    }

    const float log_total = allowed.log_total(block, largest, 1);
    if (writes) summary.log_total = log_total;
    if (query.temperature <= 0) return;
    const float tempered_log_total = allowed.log_total(block, largest, query.temperature);
    const int drawn = query.begin + quantile(block, query.end - query.begin, query.uniform, [&](int i) {
                        return std::exp((allowed.logit(query.begin + i) - largest) / query.temperature);
                      });
    if (writes) summary.tempered_log_total = tempered_log_total;
    if (writes) summary.drawn = {drawn, allowed.row[drawn]};
  }

  Tensor logits;
  Table<const LogitQuery> queries;
  Table<const std::uint32_t> masks;
  Table<LogitSummary> out;
};

}  // namespace

void draw(Queue& queue, Tensor logits, Table<const Draw> draws, Table<int> out) {
  Scratch scratch(queue);
  const std::size_t padded = std::bit_ceil(static_cast<std::size_t>(logits.columns));
  Rank* spilled = padded > DrawToken::kSharedRanks ? scratch.take<Rank>(logits.rows * padded) : nullptr;
  launch(queue, {logits.rows}, DrawToken{logits, draws, out, spilled, static_cast<int>(padded)});
}

void summarize(Queue& queue, Tensor logits, Table<const LogitQuery> queries, Table<const std::uint32_t> masks,
               Table<LogitSummary> out) {
  launch(queue, {queries.size}, Summarize{logits, queries, masks, out});
}

}  // namespace myna::cuda
