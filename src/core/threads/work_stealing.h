#pragma once

#include <cstdint>

// How a loop's tasks are shared out. The workers and the simulator of many cores both follow these two rules.
namespace myna {

// A thread's own range of tasks runs from its first task to that of the next thread. The caller is thread 0 and starts
// before the others, so rounding favours it.
inline int first_task_of(int thread, int threads, int tasks) {
  return static_cast<int>((std::int64_t{tasks} * thread + threads - 1) / threads);
}

// The range from which a thread takes tasks once it has found `emptied` ranges empty: first its own, and then those
// of the threads after it, which are the likeliest to share its NUMA node.
inline int range_to_take_from(int thread, int threads, int emptied) { return (thread + emptied) % threads; }

}  // namespace myna
