#include "ops/cpu/paged_attention.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace myna::cpu {
namespace {

constexpr int kMaxQueries = HeadQueries::kMaxQueries;

}  // namespace

void PagedAttention::write(Tensor keys, Tensor values, const CacheLayer& cache, const PagedBatch& batch) {
  tasks_.clear();
  for (const PagedSequence& sequence : batch.sequences) {
    for (int begin = sequence.length - sequence.rows; begin < sequence.length; begin = tasks_.back().end) {
      // A page is one task's, since neighbouring tokens share words.
      tasks_.push_back({&sequence, 0, begin, std::min(sequence.length, round_up(begin + 1, kPageTokens))});
    }
  }
  processor_.threads.for_each(static_cast<int>(tasks_.size()), [&](int index, int /*thread*/) {
    const Task& task = tasks_[index];
    const PagedSequence& sequence = *task.sequence;
    const int page = batch.pages[sequence.first_page + task.begin / kPageTokens];
    for (int position = task.begin; position < task.end; ++position) {
      const int row = sequence.first_row + position - (sequence.length - sequence.rows);
      for (int head = 0; head < cache.shape.heads; ++head) {
        const int column = head * cache.shape.head_size;
        processor_.attention.write(keys.row(row) + column, values.row(row) + column, {cache, cache.layer, head}, page,
                                   position % kPageTokens);
      }
    }
  });
}

void PagedAttention::attend(Tensor queries, const CacheLayer& cache, const PagedBatch& batch,
                            const AttentionOptions& options, Tensor out) {
  // The query heads that share a key head count as more rows.
  const int sharing = queries.columns / cache.shape.width();
  tasks_.clear();
  for (const PagedSequence& sequence : batch.sequences) {
    for (int head = 0; head < cache.shape.heads; ++head) {
      for (int begin = 0; begin < sequence.rows * sharing; begin += kMaxQueries) {
        tasks_.push_back({&sequence, head, begin, std::min(sequence.rows * sharing, begin + kMaxQueries)});
      }
    }
  }
  processor_.threads.for_each(static_cast<int>(tasks_.size()), [&](int index, int /*thread*/) {
    const Task& task = tasks_[index];
    const PagedSequence& sequence = *task.sequence;
    const bool causal = options.mask == Mask::causal;
    std::array<Query, kMaxQueries> list;
    for (int i = task.begin; i < task.end; ++i) {
      const int row = sequence.first_row + i / sharing;
      const int column = (task.head * sharing + i % sharing) * cache.shape.head_size;
      const int end = causal ? sequence.length - sequence.rows + i / sharing + 1 : sequence.length;
      const int begin = causal && options.window > 0 ? std::max(0, end - options.window) : 0;
      list[i - task.begin] = {queries.row(row) + column, out.row(row) + column, begin, end};
    }
    processor_.attention.attend({{cache, cache.layer, task.head},
                                 &batch.pages[sequence.first_page],
                                 options.scale,
                                 std::span(list).first(task.end - task.begin)});
  });
}

void PagedAttention::score(Tensor queries, const CacheLayer& cache, int head, Table<const int> pages, Tensor out) {
  const float scale = 1 / std::sqrt(static_cast<float>(cache.shape.head_size));
  processor_.threads.for_each(divide_up(queries.rows, kMaxQueries), [&](int task, int /*thread*/) {
    const int first = task * kMaxQueries;
    const int count = std::min(kMaxQueries, queries.rows - first);
    std::array<Query, kMaxQueries> list;
    for (int i = 0; i < count; ++i) list[i] = {queries.row(first + i), out.row(first + i), 0, out.columns};
    processor_.attention.score({{cache, cache.layer, head}, pages.data, scale, std::span(list).first(count)});
  });
}

}  // namespace myna::cpu
