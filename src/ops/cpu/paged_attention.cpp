#include "ops/cpu/paged_attention.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <utility>

namespace myna::cpu {
namespace {

constexpr int kMaxQueries = HeadQueries::kMaxQueries;
constexpr int kTasksPerThread = 4;
constexpr int kCostOfChannel = 8;  // To write or read it, in values touched.

// All of such a sequence's queries for one head are one group. Its tasks then rotate and write what they themselves
// will read, which saves a decoding step a parallel loop in each layer.
bool is_short(const AttentionCall& call, const PagedSequence& sequence) {
  return sequence.rows * call.sharing() <= kMaxQueries;
}

int row_at(const PagedSequence& sequence, int position) {
  return sequence.first_row + position - (sequence.length - sequence.rows);
}

Query query_at(const AttentionCall& call, const PagedSequence& sequence, int head, int index) {
  const int sharing = call.sharing();
  const int row = sequence.first_row + index / sharing;
  const int own_head = head * sharing + index % sharing;
  // Unmasked queries may outnumber the keys.
  const int position = std::max(0, sequence.length - sequence.rows + index / sharing);
  const KeyRange keys = call.options.visible_keys(position, sequence.length);
  return {.values = call.queries.row(row) + own_head * call.cache.shape.head_size,
          .out = call.out.row(row) + own_head * call.cache.shape.value_size,
          .begin = keys.begin,
          .end = keys.end,
          .position = position,
          .head = own_head};
}

}  // namespace

void rotate_head(const Processor& processor, float* head, const Norm* norm, Tensor angles, int row) {
  if (norm != nullptr) processor.rows.normalize(head, *norm, head);
  if (!angles.empty()) processor.rows.rotate(head, angles.row(row), angles.columns / 2);
}

void PagedAttention::write(const AttentionCall& call) { write_pages(call, /*of_short_sequences=*/true); }

void PagedAttention::write_pages(const AttentionCall& call, bool of_short_sequences) {
  writings_.clear();
  int positions = 0;
  for (const PagedSequence& sequence : call.batch.sequences) {
    if (!of_short_sequences && is_short(call, sequence)) continue;
    positions += sequence.rows;
    for (int begin = sequence.length - sequence.rows; begin < sequence.length; begin = writings_.back().positions.end)
      writings_.push_back({&sequence, {begin, std::min(sequence.length, round_up(begin + 1, kPageTokens))}});
  }
  if (writings_.empty()) return;

  // A page of a head is one task's, since neighbouring tokens share words.
  const int heads = call.cache.shape.heads;
  const auto count = static_cast<int>(writings_.size());
  processor_.for_each_row(count * heads, positions / count * kCostOfChannel * call.cache.shape.head_size,
                          [&](int i, int /*thread*/) {
                            write_head(call, *writings_[i / heads].sequence, i % heads, writings_[i / heads].positions);
                          });
}

void PagedAttention::write_head(const AttentionCall& call, const PagedSequence& sequence, int head,
                                Range positions) const {
  const HeadPages pages(call.cache, call.cache.layer, head);
  for (int position = positions.begin; position < positions.end; ++position) {
    const int row = row_at(sequence, position);
    float* key = call.keys.row(row) + head * pages.size;
    rotate_head(processor_, key, call.rotation.key_norm, call.rotation.angles, row);
    processor_.attention.write(key, call.values.row(row) + head * pages.value_size, pages,
                               call.batch.pages[sequence.first_page + position / kPageTokens], position % kPageTokens);
  }
}

void PagedAttention::read(const CacheLayer& cache, Table<const int> pages, Tensor keys, Tensor values) const {
  processor_.for_each_row(keys.rows, kCostOfChannel * keys.columns, [&](int row, int /*thread*/) {
    for (int index = 0; index < cache.shape.heads; ++index) {
      const HeadPages head(cache, cache.layer, index);
      processor_.attention.read(head, pages[row / kPageTokens], row % kPageTokens, keys.row(row) + index * head.size,
                                values.row(row) + index * head.value_size);
    }
  });
}

void PagedAttention::attend(const AttentionCall& call) {
  if (!call.keys.empty()) write_pages(call, /*of_short_sequences=*/false);
  make_groups(call);
  const std::int64_t streamed_bytes = make_tasks(call);
  processor_.floats.reserve(processor_.threads.size(), sizeof(float) * kMaxQueries * call.cache.shape.head_size);
  const auto run_task = [&](int index, int thread) { run(call, tasks_[index], thread); };
  processor_.threads.for_each(static_cast<int>(tasks_.size()), run_task, streamed_bytes);
}

void PagedAttention::make_groups(const AttentionCall& call) {
  const int heads = call.cache.shape.heads;
  const int for_each_task = call.queries.rows * call.sharing() * heads / (kTasksPerThread * processor_.threads.size());
  const int long_size = std::min(kMaxQueries, round_up(for_each_task + 1, PanelProduct::kRowMultiple));
  groups_.clear();
  for (const PagedSequence& sequence : call.batch.sequences) {
    const int count = sequence.rows * call.sharing();
    const int size = is_short(call, sequence) ? kMaxQueries : long_size;
    for (int head = 0; head < heads; ++head) {
      // Later queries see more keys. They go first, so that the loop ends on short tasks.
      for (int begin = round_up(count, size) - size; begin >= 0; begin -= size) {
        const Range queries{begin, std::min(count, begin + size)};
        const Range blocks{query_at(call, sequence, head, queries.begin).begin / kBlockKeys,
                           divide_up(query_at(call, sequence, head, queries.end - 1).end, kBlockKeys)};
        groups_.push_back({&sequence, head, queries, blocks});
      }
    }
  }
}

// Cuts the groups that would keep other threads waiting. Returns the bytes of the cache that they read.
std::int64_t PagedAttention::make_tasks(const AttentionCall& call) {
  std::int64_t blocks = 0;
  std::int64_t tokens = 0;
  for (const Group& group : groups_) {
    blocks += group.blocks.size();
    if (group.queries.begin == 0) tokens += group.sequence->length - group.blocks.begin * kBlockKeys;
  }
  const int threads = processor_.threads.size();
  const std::int64_t most_blocks = threads == 1 ? blocks : divide_up<std::int64_t>(blocks, kTasksPerThread * threads);

  tasks_.clear();
  std::size_t floats = 0;
  for (int index = 0; Group& group : groups_) {
    const int count = group.blocks.size();
    if (is_short(call, *group.sequence) && count > most_blocks) {
      group.parts = group.unfinished_parts = static_cast<int>(divide_up<std::int64_t>(count, most_blocks));
      group.results = floats;
      floats += static_cast<std::size_t>(count) * group.queries.size() *
                (BlockResults::kHeader + call.cache.shape.value_size);
    }
    const auto boundary = [&](int part) { return group.blocks.begin + part * count / group.parts; };
    for (int part = 0; part < group.parts; ++part) tasks_.push_back({index, {boundary(part), boundary(part + 1)}});
    ++index;
  }
  processor_.hidden.reserve(1, floats * sizeof(float));
  return tokens * static_cast<std::int64_t>(HeadPages::bytes_per_page(call.cache.shape)) / kPageTokens;
}

void PagedAttention::run(const AttentionCall& call, const Task& task, int thread) {
  Group& group = groups_[task.group];
  const PagedSequence& sequence = *group.sequence;
  const int size = call.cache.shape.head_size;
  if (!call.keys.empty() && is_short(call, sequence)) {
    write_head(call, sequence, group.head,
               {std::max(sequence.length - sequence.rows, task.blocks.begin * kBlockKeys),
                std::min(sequence.length, task.blocks.end * kBlockKeys)});
  }

  const HeadRotation& rotation = call.rotation;
  std::array<Query, kMaxQueries> list;
  for (int i = 0; i < group.queries.size(); ++i) {
    const int index = group.queries.begin + i;
    list[i] = query_at(call, sequence, group.head, index);
    if (rotation.query_norm == nullptr && rotation.angles.empty()) continue;
    float* copy = processor_.floats.at<float>(thread) + i * size;  // The group's other tasks read the original too.
    std::copy_n(std::exchange(list[i].values, copy), size, copy);
    rotate_head(processor_, copy, rotation.query_norm, rotation.angles, sequence.first_row + index / call.sharing());
  }
  const HeadQueries queries{{call.cache, call.cache.layer, group.head},
                            &call.batch.pages[sequence.first_page],
                            call.options,
                            std::span(list).first(group.queries.size())};
  if (group.parts == 1) return processor_.attention.attend(queries);

  float* results = processor_.hidden.at<float>(0) + group.results;
  const std::size_t block_floats = queries.queries.size() * (BlockResults::kHeader + call.cache.shape.value_size);
  processor_.attention.attend_blocks(
      queries, {results + (task.blocks.begin - group.blocks.begin) * block_floats, task.blocks.begin, task.blocks.end});
  // The last part to finish merges all of them.
  if (std::atomic_ref(group.unfinished_parts).fetch_sub(1) == 1)
    processor_.attention.merge_blocks(queries, {results, group.blocks.begin, group.blocks.end});
}

void PagedAttention::score(Tensor queries, const CacheLayer& cache, int head, Table<const int> pages,
                           Tensor out) const {
  const AttentionOptions options{.scale = 1 / std::sqrt(static_cast<float>(cache.shape.head_size))};
  processor_.threads.for_each(divide_up(queries.rows, kMaxQueries), [&](int task, int /*thread*/) {
    const int first = task * kMaxQueries;
    const int count = std::min(kMaxQueries, queries.rows - first);
    std::array<Query, kMaxQueries> list;
    for (int i = 0; i < count; ++i) list[i] = {queries.row(first + i), out.row(first + i), 0, out.columns};
    processor_.attention.score({{cache, cache.layer, head}, pages.data, options, std::span(list).first(count)});
  });
}

}  // namespace myna::cpu
