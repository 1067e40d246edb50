#pragma once

#include <cstdint>

namespace myna {

// The logical processors that this process may use: its affinity mask, capped by its cgroup's CPU quota.
int available_cores();

// The threads to run for a user who asked for `requested`. Zero means one for each physical core that is worth using.
// The result is at most `available_cores()`, because more threads would only make each other wait.
int usable_threads(int requested = 0);

// A parallel loop, with the type of its body erased.
struct Loop {
  int tasks;
  int threads;
  std::int64_t streamed_bytes;
  const void* body;
  void (*call)(const void* body, int task, int thread);
};

// Runs loops on up to `size()` threads: the caller's, and those of the process's one pool of workers that are free.
// It is only a handle. It costs nothing to make or copy, and any number of threads may use it at once. A module that
// has its own copy of this code shares the program's workers through a handle that the program made.
class ThreadPool {
 public:
  static constexpr int kMaxThreads = 1024;

  explicit ThreadPool(int threads);  // There may be more threads than cores, which tests make use of.

  int size() const { return threads_; }

  // Calls body(task, thread) for every task in [0, tasks), and returns when all are done. The caller is thread 0, and
  // no two calls run at once with the same thread. Each thread starts on a contiguous range of tasks, which depends
  // only on their count and on `size()`, and then helps with the others' ranges.
  //
  // If bodies throw, the exception of the lowest task reaches the caller, and later tasks may or may not have run.
  // `streamed_bytes` is how much the whole loop reads from main memory. Only the simulator of many cores uses it.
  template <class Body>
  void for_each(int tasks, const Body& body, std::int64_t streamed_bytes = 0) const {
    run_({tasks, threads_, streamed_bytes, &body,
          [](const void* erased, int task, int thread) { (*static_cast<const Body*>(erased))(task, thread); }});
  }

 private:
  int threads_;
  void (*run_)(const Loop& loop);
};

}  // namespace myna
