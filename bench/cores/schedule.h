#pragma once

#include <algorithm>
#include <functional>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include "core/threads/work_stealing.h"

namespace myna::bench {

// What the pool's operations cost, in seconds.
struct PoolCosts {
  double barrier = 0;     // What a loop on two spinning threads takes beyond its tasks.
  double wake_call = 0;   // What the caller spends on waking one sleeping worker.
  double wake_delay = 0;  // From the start of that call until the worker runs.

  // A barrier passes a cache line between cores four times: the loop is written and read, and so is its count of
  // finished tasks.
  double transfer() const { return barrier / 4; }
};

// The state in which a loop finds the pool.
struct Crew {
  int threads = 1;  // The loop's limit, by which its ranges are cut.
  int absent = 0;   // That many of the last threads have no core, because other work has it.
  bool is_asleep = false;
};

// When each thread turns to its tasks. Sleepers are woken one by one, by whichever thread is awake and free first.
inline std::vector<double> start_times(int threads, bool is_asleep, const PoolCosts& costs) {
  std::vector<double> starts{0};
  if (!is_asleep) starts.resize(threads, 2 * costs.transfer());
  while (std::ssize(starts) < threads) {
    double& waker = *std::ranges::min_element(starts);
    starts.push_back(std::exchange(waker, waker + costs.wake_call) + costs.wake_delay);
  }
  return starts;
}

// How long a loop takes on the pool, given the seconds that each of its tasks takes alone.
inline double loop_seconds(std::span<const double> tasks, const Crew& crew, const PoolCosts& costs) {
  const auto count = static_cast<int>(tasks.size());
  if (count == 0) return 0;
  const int ranges = std::min(count, crew.threads);
  const int present = std::min(ranges, std::max(1, crew.threads - crew.absent));
  std::vector<int> next(ranges);
  std::vector<int> emptied(present);
  std::vector<bool> has_news(present);  // Of tasks that it has finished and not yet reported.

  using Turn = std::pair<double, int>;  // When a thread is next free, and which it is.
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  for (int range = 0; range < ranges; ++range) next[range] = first_task_of(range, ranges, count);
  for (int thread = 0; const double start : start_times(present, crew.is_asleep, costs)) turns.emplace(start, thread++);

  double caller_done = 0;
  double reported = 0;  // Workers report on one cache line, so they do it one after another.
  while (!turns.empty()) {
    auto [time, thread] = turns.top();
    turns.pop();
    for (; emptied[thread] < ranges; ++emptied[thread]) {
      const int range = range_to_take_from(thread, ranges, emptied[thread]);
      if (next[range] < first_task_of(range + 1, ranges, count)) {
        has_news[thread] = thread > 0;
        turns.emplace(time + (range == thread ? 0 : 2 * costs.transfer()) + tasks[next[range]++], thread);
        break;
      }
      if (has_news[thread]) time = reported = std::max(reported, time) + costs.transfer();
      has_news[thread] = false;
    }
    if (thread == 0) caller_done = time;
  }
  return std::max(caller_done, reported > 0 ? reported + costs.transfer() : 0);
}

}  // namespace myna::bench
