#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/attention.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "ops/cpu/simd/pages-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

KeyBlock key_block(const HeadQueries& task, int first_key) {
  const int first = first_key / kPageTokens;
  const int last = (task.queries.back().end - 1) / kPageTokens;
  KeyBlock block{.to_values = static_cast<std::ptrdiff_t>(task.head.page_bytes / 2), .size = task.head.size};
  for (int i = 0; i < kBlockPages; ++i) block.pages[i] = task.head.page(task.pages[std::min(first + i, last)]);
  if (first + kBlockPages <= last) block.ahead = task.head.page(task.pages[first + kBlockPages]) - block.pages[0];
  return block;
}

// Brings a tile of queries up to date with one block of keys.
template <class Pages>
void attend_block(const KeyBlock& block, int first_key, std::span<const Query> queries, QueryState* states) {
  const auto rows = static_cast<int>(queries.size());
  const int count = std::min(kBlockKeys, queries.back().end - first_key);
  if (count <= 0 || queries.front().begin >= first_key + kBlockKeys) return;
  const int padded = round_up(count, kTileWidth);

  BlockScores scores;
  for (int key = 0; key < count; key += kTileWidth) run_tile<typename Pages::Score>(rows, block, key, states, &scores);
  for (int r = 0; r < rows; ++r) {
    float* row = scores.rows[r];
    const int begin = queries[r].begin - first_key;
    const int end = queries[r].end - first_key;
    if (begin > 0) std::fill_n(row, std::min(begin, padded), kHiddenScore);
    if (end < padded) std::fill(row + std::max(end, 0), row + padded, kHiddenScore);
    Pages::weigh(block, padded, r, states[r], scores);
  }
  int channel = 0;
  for (; channel + kTileWidth <= block.size; channel += kTileWidth) {
    run_tile<typename Pages::template Mix<kTileVectors>>(rows, block, count, channel, &scores, states);
  }
  for (; channel < block.size; channel += kLanes) {
    run_tile<typename Pages::template Mix<1>>(rows, block, count, channel, &scores, states);
  }
}

struct Attend {
  template <class Pages>
  static void run(const HeadQueries& task) {
    const auto count = static_cast<int>(task.queries.size());
    const int size = task.head.size;
    QueryState states[HeadQueries::kMaxQueries];
    for (int i = 0; i < count; ++i) {
      Pages::prepare(task.queries[i].values, size, task.scale * kLog2E, states[i]);
      states[i].peak = kFirstPeak;
      store(splat(0), states[i].total);
      std::fill_n(states[i].sums, size, 0.0F);
    }
    // A block stays in the first-level cache for all the queries.
    for (int key = task.queries.front().begin / kBlockKeys * kBlockKeys; key < task.queries.back().end;
         key += kBlockKeys) {
      const KeyBlock block = key_block(task, key);
      for (int i = 0; i < count; i += Pages::kRows) {
        attend_block<Pages>(block, key, task.queries.subspan(i, std::min(Pages::kRows, count - i)), states + i);
      }
    }
    for (int i = 0; i < count; ++i) {
      const Floats inverse = splat(1 / hn::ReduceSum(kFloats, load(states[i].total)));
      for (int c = 0; c < size; c += kLanes) store(hn::Mul(load(states[i].sums + c), inverse), task.queries[i].out + c);
    }
  }
};

struct ScoreOnly {
  template <class Pages>
  static void run(const HeadQueries& task) {
    const auto count = static_cast<int>(task.queries.size());
    QueryState states[HeadQueries::kMaxQueries];
    for (int i = 0; i < count; ++i) Pages::prepare(task.queries[i].values, task.head.size, task.scale, states[i]);
    BlockScores scores;
    for (int first = 0; first < task.queries.back().end; first += kBlockKeys) {
      const KeyBlock block = key_block(task, first);
      const int keys = std::min(kBlockKeys, task.queries.back().end - first);
      float offsets[kBlockKeys];
      for (int key = 0; key < keys; ++key) offsets[key] = Pages::score_offset(block, key);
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
    Pages::write(key, value, head.size, head.page(page), slot);
  }
};

template <class Dot>
struct ForCacheType {
  template <class Kernel, class... Arguments>
  static void run(CacheType type, const Arguments&... arguments) {
    if (type == CacheType::int8) return Kernel::template run<BytePages<Dot>>(arguments...);
    if (type == CacheType::f16) return Kernel::template run<FloatPages<hwy::float16_t>>(arguments...);
    Kernel::template run<FloatPages<float>>(arguments...);
  }

  static void write(const float* key, const float* value, const HeadPages& head, int page, int slot) {
    run<Write>(head.type, key, value, head, page, slot);
  }
  static void attend(const HeadQueries& task) { run<Attend>(task.head.type, task); }
  static void score(const HeadQueries& task) { run<ScoreOnly>(task.head.type, task); }

  static constexpr AttentionKernels kKernels{write, attend, score};
};

AttentionKernels kernels(bool has_dot) {
  return has_dot ? ForCacheType<FastDot>::kKernels : ForCacheType<PlainDot>::kKernels;
}

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

AttentionKernels attention_kernels(const Target& target) { return MYNA_FOR_TARGET(target, kernels); }

}  // namespace myna::cpu
#endif
