#include "ops/cpu/unpaged_attention.h"

#include <algorithm>
#include <numbers>
#include <vector>

namespace myna::cpu {
namespace {

struct Task {
  RowRange queries, keys;
  int first_head, heads;
};

// A short sequence's heads are taken together, so that a task is worth sharing out.
std::vector<Task> cut_into_tasks(std::span<const int> lengths, const AttentionOptions& options, int heads) {
  std::vector<Task> tasks;
  for (int first = 0; const int length : lengths) {
    for (int query = 0; query < length; query += UnpagedHead::kMaxQueries) {
      const int queries = std::min(UnpagedHead::kMaxQueries, length - query);
      const int begin = options.visible_keys(query, length).begin;
      const int keys = options.visible_keys(query + queries - 1, length).end - begin;
      const auto together = static_cast<int>(divide_up(Processor::kTaskValues, std::int64_t{queries} * keys));
      for (int head = 0; head < heads; head += together)
        tasks.push_back({{first + query, queries}, {first + begin, keys}, head, std::min(together, heads - head)});
    }
    first += length;
  }
  return tasks;
}

// The window and the distance bias both depend on the distance alone, so one table holds them. See UnpagedHead::bias.
void write_bias(const AttentionOptions& options, const Task& task, int head, float* bias) {
  constexpr float kHidden = -1e30F;
  const Tensor given = options.distance_bias;
  const int reach = given.columns / 2;
  const int furthest = task.keys.first_row + task.keys.rows - 1 - task.queries.first_row;
  for (int i = 0; i < task.keys.rows + UnpagedHead::kMaxQueries; ++i) {
    const int distance = furthest - i;
    const float added = given.empty() ? 0 : given.row(head)[reach + std::clamp(distance, -reach, reach)];
    bias[i] =
        options.window > 0 && std::abs(distance) >= options.window ? kHidden : added * std::numbers::log2e_v<float>;
  }
}

}  // namespace

void attend_unpaged(Processor& processor, const UnpagedAttention& call) {
  const int size = call.head_size;
  const std::vector<Task> tasks = cut_into_tasks(call.lengths, call.options, call.out.columns / size);
  if (tasks.empty()) return;
  const int most_keys = std::ranges::max(tasks, {}, [](const Task& task) { return task.keys.rows; }).keys.rows;
  processor.floats.reserve(processor.threads.size(), UnpagedHead::scratch_floats(most_keys, size) * sizeof(float));
  processor.hidden.reserve(processor.threads.size(), (most_keys + UnpagedHead::kMaxQueries) * sizeof(float));
  const bool has_bias = call.options.window > 0 || !call.options.distance_bias.empty();
  const UnpagedHeadKernel attend = unpaged_head_kernel(processor.target);
  processor.threads.for_each(static_cast<int>(tasks.size()), [&](int index, int thread) {
    const Task& task = tasks[index];
    for (int head = task.first_head; head < task.first_head + task.heads; ++head) {
      const auto part = [&](Tensor x, RowRange range) {
        return x.slice_rows(range.first_row, range.rows).slice_columns(head * size, size);
      };
      float* bias = has_bias ? processor.hidden.at<float>(thread) : nullptr;
      if (has_bias) write_bias(call.options, task, head, bias);
      attend({part(call.queries, task.queries), part(call.keys, task.keys), part(call.values, task.keys),
              call.options.scale, part(call.out, task.queries), processor.floats.at<float>(thread), bias});
    }
  });
}

}  // namespace myna::cpu
