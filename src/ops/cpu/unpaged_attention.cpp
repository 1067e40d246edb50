#include "ops/cpu/unpaged_attention.h"

#include <algorithm>
#include <vector>

namespace myna::cpu {
namespace {

struct Task {
  RowRange queries, keys;
  int first_head, heads;
};

// A short sequence's heads are taken together, so that a task is worth sharing out.
std::vector<Task> cut_into_tasks(std::span<const int> lengths, int heads) {
  std::vector<Task> tasks;
  for (int first = 0; const int length : lengths) {
    for (int query = 0; query < length; query += UnpagedHead::kMaxQueries) {
      const int queries = std::min(UnpagedHead::kMaxQueries, length - query);
      const auto together = static_cast<int>(divide_up(Processor::kTaskValues, std::int64_t{queries} * length));
      for (int head = 0; head < heads; head += together)
        tasks.push_back({{first + query, queries}, {first, length}, head, std::min(together, heads - head)});
    }
    first += length;
  }
  return tasks;
}

}  // namespace

void attend_unpaged(Processor& processor, const UnpagedAttention& call) {
  const int size = call.head_size;
  const std::vector<Task> tasks = cut_into_tasks(call.lengths, call.out.columns / size);
  if (tasks.empty()) return;
  processor.floats.reserve(processor.threads.size(),
                           UnpagedHead::scratch_floats(std::ranges::max(call.lengths), size) * sizeof(float));
  const UnpagedHeadKernel attend = unpaged_head_kernel(processor.target);
  processor.threads.for_each(static_cast<int>(tasks.size()), [&](int index, int thread) {
    const Task& task = tasks[index];
    for (int head = task.first_head; head < task.first_head + task.heads; ++head) {
      const auto part = [&](Tensor x, RowRange range) {
        return x.slice_rows(range.first_row, range.rows).slice_columns(head * size, size);
      };
      attend({part(call.queries, task.queries), part(call.keys, task.keys), part(call.values, task.keys), call.scale,
              part(call.out, task.queries), processor.floats.at<float>(thread)});
    }
  });
}

}  // namespace myna::cpu
