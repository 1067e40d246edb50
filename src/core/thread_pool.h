#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace myna {

// The cores this process may use: its affinity mask, capped by its cgroup's CPU quota.
int available_cores();

// Runs the tasks of one loop at a time. Workers spin briefly between loops and then sleep.
class ThreadPool {
 public:
  static constexpr int kMaxThreads = 1024;

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(workers_.size()) + 1; }

  // Calls body(task, thread) for every task in [0, tasks), and returns when all are done. The caller is thread 0.
  // `body` neither throws nor starts another loop.
  template <class Body>
  void for_each(int tasks, const Body& body) {
    run(tasks, &body,
        [](const void* erased, int task, int thread) { (*static_cast<const Body*>(erased))(task, thread); });
  }

 private:
  using Call = void (*)(const void* body, int task, int thread);

  void run(int tasks, const void* body, Call call);
  void take_tasks(int thread);
  void wait_for_tasks();
  void stop();

  const void* body_ = nullptr;
  Call call_ = nullptr;
  int tasks_ = 0;
  // A loop ends when its tasks have, so a worker that the system has paused between loops delays nobody.
  alignas(64) std::atomic<int> unclaimed_ = 0;
  alignas(64) std::atomic<int> unfinished_ = 0;
  alignas(64) std::atomic<int> sleepers_ = 0;
  std::atomic<std::uint32_t> alarm_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::jthread> workers_;
};

}  // namespace myna
