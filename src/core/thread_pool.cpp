#include "core/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "core/error.h"
#include "core/platform/cgroup.h"
#include "core/platform/mapping_guard.h"
#include "core/platform/processor.h"

namespace myna {
namespace {

// Longer than the host's work between two ops of a model, so that workers stay awake through a step.
constexpr auto kSpinTime = std::chrono::microseconds(300);

// Spins until `done()` or the time is up. It never yields, which on a busy machine costs a whole time slice an op.
template <class Condition>
bool spin_until(const Condition& done) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

int available_cores() {
  return std::max(1,
                  static_cast<int>(std::min<double>(cores_in_affinity_mask(), std::ceil(read_cgroup_limits().cores))));
}

ThreadPool::ThreadPool(int threads) {
  require(threads >= 1 && threads <= kMaxThreads, "expected 1 to {} threads, found {}", kMaxThreads, threads);
  try {
    for (int thread = 1; thread < threads; ++thread) {
      workers_.emplace_back([this, thread] {
        MappingGuard::cover_this_thread();  // Workers read model files as they pack weights.
        while (!stopping_) {
          take_tasks(thread);
          wait_for_tasks();
        }
      });
    }
  } catch (...) {
    stop();  // Or those that did start could never be joined.
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  ++alarm_;
  alarm_.notify_all();
}

void ThreadPool::run(int tasks, const void* body, Call call) {
  if (tasks <= 1 || workers_.empty()) {
    for (int task = 0; task < tasks; ++task) call(body, task, 0);
    return;
  }
  body_ = body;
  call_ = call;
  tasks_ = tasks;
  unfinished_ = tasks;
  unclaimed_ = tasks;
  if (sleepers_ > 0) {
    ++alarm_;
    alarm_.notify_all();
  }
  take_tasks(0);
  if (spin_until([this] { return unfinished_ == 0; })) return;
  for (int left = unfinished_; left > 0; left = unfinished_) unfinished_.wait(left);
}

void ThreadPool::take_tasks(int thread) {
  int finished = 0;
  for (int left = unclaimed_; left > 0;) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    call_(body_, tasks_ - left, thread);  // The claim keeps this loop open, so its fields are safe to read.
    ++finished;
    left = unclaimed_;
  }
  if (finished > 0 && unfinished_.fetch_sub(finished) == finished) unfinished_.notify_one();
}

void ThreadPool::wait_for_tasks() {
  const auto has_work = [this] { return unclaimed_ > 0 || stopping_; };
  if (spin_until(has_work)) return;
  const std::uint32_t alarm = alarm_;
  ++sleepers_;
  if (!has_work()) alarm_.wait(alarm);
  --sleepers_;
}

}  // namespace myna
