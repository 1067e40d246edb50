#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/attention.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "ops/cpu/simd/byte_pages-inl.h"
#include "ops/cpu/simd/float_pages-inl.h"
#include "ops/cpu/simd/short_pages-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

KeyBlock key_block(const HeadQueries& task, int first_key) {
  const int first = first_key / kPageTokens;
  const int last = (task.queries.back().end - 1) / kPageTokens;
  KeyBlock block{.to_values = static_cast<std::ptrdiff_t>(task.head.key_bytes),
                 .to_scales = static_cast<std::ptrdiff_t>(task.head.page_bytes - sizeof(PageScales)),
                 .size = task.head.size,
                 .value_size = task.head.value_size};
  for (int i = 0; i < kBlockPages; ++i) block.pages[i] = task.head.page(task.pages[std::min(first + i, last)]);
  if (first + kBlockPages <= last) block.ahead = task.head.page(task.pages[first + kBlockPages]) - block.pages[0];
  return block;
}

HWY_INLINE Floats largest_score(const float* scores, int count) {
  Floats largest = load(scores);
  for (int i = kLanes; i < count; i += kLanes) largest = hn::Max(largest, load(scores + i));
  return hn::MaxOfLanes(kFloats, largest);
}

HWY_INLINE void restart(QueryState& state, int size) {
  state.peak = kFirstPeak;
  store(splat(nan_if_damaged(state.step)), state.total);
  for (int i = 0; i < size; i += kLanes) store(splat(0), state.sums + i);
}

// Merges a block's peak and total into the state, and works out the factors that will merge its sums.
HWY_INLINE void admit_block(Floats block_peak, Floats block_total, QueryState& state) {
  const auto is_higher = hn::Gt(block_peak, splat(state.peak));
  const Floats ratio = exp2(hn::Neg(hn::AbsDiff(block_peak, splat(state.peak))));
  const Floats keep = hn::IfThenElse(is_higher, ratio, splat(1));
  const Floats admit = hn::IfThenElse(is_higher, splat(1), ratio);
  store(hn::MulAdd(block_total, admit, hn::Mul(load(state.total), keep)), state.total);
  state.peak = std::max(state.peak, hn::GetLane(block_peak));
  state.keep = hn::GetLane(keep);
  state.admit = hn::GetLane(admit);
}

// A sink joins the total last, so it does not matter how the blocks were shared out.
void write_outputs(const HeadQueries& task, const QueryState* state, float unit_weight) {
  const Tensor sinks = task.options.sinks;
  for (const Query& query : task.queries) {
    float total = hn::ReduceSum(kFloats, load(state->total));
    if (!sinks.empty())
      total += unit_weight * std::exp2(std::min(sinks.data[query.head] * kLog2E - state->peak, -kLeastExponent));
    const Floats inverse = splat(1 / total);
    for (int i = 0; i < task.head.value_size; i += kLanes)
      store(hn::Mul(load(state->sums + i), inverse), query.out + i);
    ++state;
  }
}

template <class Pages>
void cap_scores(const KeyBlock& block, float soft_cap, int count, float* scores) {
  const Floats cap = splat(soft_cap * kLog2E), inverse = splat(1 / (soft_cap * kLog2E));
  for (int key = 0; key < count; key += kLanes) {
    const Floats offsets = Pages::score_offsets(block, key);
    const Floats share = hn::Mul(hn::Sub(load(scores + key), offsets), inverse);
    store(hn::MulAdd(keep_nan(share, tanh(share)), cap, offsets), scores + key);
  }
}

// `distance` is how far the first of the keys lies after the query.
void add_distance_bias(const float* bias, int reach, int distance, int count, float* scores) {
  for (int key = 0; key < count; key += kLanes) {
    const Ints columns = hn::Clamp(hn::Iota(kInts, reach + distance + key), hn::Zero(kInts), hn::Set(kInts, 2 * reach));
    store(hn::MulAdd(hn::GatherIndex(kFloats, bias, columns), splat(kLog2E), load(scores + key)), scores + key);
  }
}

// Brings a tile of queries up to date with one block of keys.
template <class Pages>
void attend_tile(const KeyBlock& block, int first_key, const AttentionOptions& options, std::span<const Query> queries,
                 QueryState* states) {
  const auto rows = static_cast<int>(queries.size());
  const int count = std::min(kBlockKeys, queries.back().end - first_key);
  if (count <= 0 || queries.front().begin >= first_key + kBlockKeys) return;
  const int padded = round_up(count, kTileWidth);

  BlockScores scores;
  for (int key = 0; key < count; key += kTileWidth) run_tile<typename Pages::Score>(rows, block, key, states, &scores);
  // Each row's peak comes at the end of a long chain, so all of them are found before any is used.
  Floats peaks[kTileRows];
  for (int r = 0; r < rows; ++r) {
    float* row = scores.rows[r];
    if (options.soft_cap > 0) cap_scores<Pages>(block, options.soft_cap, padded, row);
    if (const Tensor& bias = options.distance_bias; !bias.empty())
      add_distance_bias(bias.row(queries[r].head), bias.columns / 2, first_key - queries[r].position, padded, row);
    const int begin = queries[r].begin - first_key;
    const int end = queries[r].end - first_key;
    if (begin > 0) std::fill_n(row, std::min(begin, padded), kHiddenScore);
    if (end < padded) std::fill(row + std::max(end, 0), row + padded, kHiddenScore);
    peaks[r] = largest_score(row, padded);
  }
  for (int r = 0; r < rows; ++r) admit_block(peaks[r], Pages::weigh(block, padded, peaks[r], r, scores), states[r]);
  int channel = 0;
  for (; channel + kTileWidth <= block.value_size; channel += kTileWidth) {
    run_tile<typename Pages::template Mix<kTileVectors>>(rows, block, count, channel, &scores, states);
  }
  for (; channel < block.value_size; channel += kLanes) {
    run_tile<typename Pages::template Mix<1>>(rows, block, count, channel, &scores, states);
  }
}

// Each block prefetches the next as it is read. The first is fetched in the order of its addresses, which memory serves
// faster than the order in which the kernels read.
void prefetch_first_block(const HeadQueries& task, int block) {
  const int end = std::min((block + 1) * kBlockPages, divide_up(task.queries.back().end, kPageTokens));
  for (int page = block * kBlockPages; page < end; ++page)
    prefetch_range(task.head.page(task.pages[page]), task.head.page_bytes);
}

template <class Pages>
void prepare_queries(const HeadQueries& task, float scale, QueryState* states) {
  for (const Query& query : task.queries) Pages::prepare(query.values, task.head.size, scale, *states++);
}

// The block stays in the first-level cache for all the queries.
template <class Pages>
void attend_block(const HeadQueries& task, int first_key, QueryState* states) {
  const auto count = static_cast<int>(task.queries.size());
  const KeyBlock block = key_block(task, first_key);
  for (int i = 0; i < count; i += Pages::kRows)
    attend_tile<Pages>(block, first_key, task.options, task.queries.subspan(i, std::min(Pages::kRows, count - i)),
                       states + i);
}

struct Attend {
  template <class Pages>
  static void run(const HeadQueries& task) {
    QueryState states[HeadQueries::kMaxQueries];
    prefetch_first_block(task, task.queries.front().begin / kBlockKeys);
    prepare_queries<Pages>(task, task.options.scale * kLog2E, states);
    for (std::size_t i = 0; i < task.queries.size(); ++i) restart(states[i], task.head.value_size);
    for (int key = task.queries.front().begin / kBlockKeys * kBlockKeys; key < task.queries.back().end;
         key += kBlockKeys)
      attend_block<Pages>(task, key, states);
    write_outputs(task, states, Pages::kUnitWeight);
  }
};

// A result's header is the lanes of its total, and then its peak.
struct AttendBlocks {
  template <class Pages>
  static void run(const HeadQueries& task, const BlockResults& results) {
    const int size = task.head.value_size;
    QueryState states[HeadQueries::kMaxQueries];
    prefetch_first_block(task, results.first_block);
    prepare_queries<Pages>(task, task.options.scale * kLog2E, states);
    const std::span used(states, task.queries.size());
    float* result = results.data;
    for (int block = results.first_block; block < results.end_block; ++block) {
      for (QueryState& state : used) restart(state, size);
      attend_block<Pages>(task, block * kBlockKeys, states);
      for (const QueryState& state : used) {
        store(load(state.total), result);
        result[kLanes] = state.peak;
        result += BlockResults::kHeader;
        for (int i = 0; i < size; i += kLanes, result += kLanes) store(load(state.sums + i), result);
      }
    }
  }
};

void merge_results(const HeadQueries& task, const BlockResults& results, float unit_weight) {
  const int size = task.head.value_size;
  QueryState states[HeadQueries::kMaxQueries];
  const std::span used(states, task.queries.size());
  for (QueryState& state : used) {
    state.step = 1;
    restart(state, size);
  }
  const float* result = results.data;
  for (int block = results.first_block; block < results.end_block; ++block) {
    for (QueryState& state : used) {
      admit_block(splat(result[kLanes]), load(result), state);
      result += BlockResults::kHeader;
      for (int i = 0; i < size; i += kLanes, result += kLanes) state.add_block(i, load(result));
    }
  }
  write_outputs(task, states, unit_weight);
}

struct MergeBlocks {
  template <class Pages>
  static void run(const HeadQueries& task, const BlockResults& results) {
    merge_results(task, results, Pages::kUnitWeight);
  }
};

struct ScoreOnly {
  template <class Pages>
  static void run(const HeadQueries& task) {
    const auto count = static_cast<int>(task.queries.size());
    QueryState states[HeadQueries::kMaxQueries];
    prepare_queries<Pages>(task, task.options.scale, states);
    BlockScores scores;
    for (int first = 0; first < task.queries.back().end; first += kBlockKeys) {
      const KeyBlock block = key_block(task, first);
      const int keys = std::min(kBlockKeys, task.queries.back().end - first);
      float offsets[kBlockKeys];
      for (int key = 0; key < keys; key += kLanes) store(Pages::score_offsets(block, key), offsets + key);
      for (int i = 0; i < count; i += Pages::kRows) {
        const int rows = std::min(Pages::kRows, count - i);
        for (int key = 0; key < keys; key += kTileWidth)
          run_tile<typename Pages::Score>(rows, block, key, states + i, &scores);
        for (int r = 0; r < rows; ++r) {
          for (int key = 0; key < keys; ++key)
            task.queries[i + r].out[first + key] = scores.rows[r][key] - offsets[key];
        }
      }
    }
  }
};

struct Write {
  template <class Pages>
  static void run(const float* key, const float* value, const HeadPages& head, int page, int slot) {
    Pages::write(key, value, head, head.page(page), slot);
  }
};

struct Read {
  template <class Pages>
  static void run(const HeadPages& head, int page, int slot, float* key, float* value) {
    Pages::read(head, head.page(page), slot, key, value);
  }
};

template <class Dot>
struct ForCacheType {
  template <class Kernel, class... Arguments>
  static void run(CacheType type, const Arguments&... arguments) {
    if (type == CacheType::int8) return Kernel::template run<BytePages<Dot>>(arguments...);
    if (type == CacheType::k12v8) return Kernel::template run<ShortPages<Dot>>(arguments...);
    if (type == CacheType::f16) return Kernel::template run<FloatPages<hwy::float16_t>>(arguments...);
    Kernel::template run<FloatPages<float>>(arguments...);
  }

  static void write(const float* key, const float* value, const HeadPages& head, int page, int slot) {
    run<Write>(head.type, key, value, head, page, slot);
  }
  static void read(const HeadPages& head, int page, int slot, float* key, float* value) {
    run<Read>(head.type, head, page, slot, key, value);
  }
  static void attend(const HeadQueries& task) { run<Attend>(task.head.type, task); }
  static void attend_blocks(const HeadQueries& task, const BlockResults& results) {
    run<AttendBlocks>(task.head.type, task, results);
  }
  static void merge_blocks(const HeadQueries& task, const BlockResults& results) {
    run<MergeBlocks>(task.head.type, task, results);
  }
  static void score(const HeadQueries& task) { run<ScoreOnly>(task.head.type, task); }

  static constexpr AttentionKernels kKernels{write, read, attend, attend_blocks, merge_blocks, score};
};

AttentionKernels kernels(const Target& target) {
  return target.has_dot ? ForCacheType<FastDot>::kKernels : ForCacheType<PlainDot>::kKernels;
}

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

AttentionKernels attention_kernels(const Target& target) { return MYNA_FOR_TARGET(target, kernels); }

}  // namespace myna::cpu
#endif
