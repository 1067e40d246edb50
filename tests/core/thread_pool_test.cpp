#include "core/thread_pool.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <latch>
#include <random>
#include <set>
#include <thread>

#include "core/error.h"
#include "core/platform/processor.h"
#include "core/threads/workers.h"
#include "support/address_limit.h"
#include "support/files.h"

namespace myna::test {
namespace {

using testing::Each;
using testing::ElementsAre;

// Whether each task ran once, and no two tasks had the same thread at the same time.
bool runs_correctly(const ThreadPool& pool, int tasks) {
  std::vector<int> runs(tasks);
  std::vector<std::atomic<bool>> is_busy(pool.size());
  pool.for_each(tasks, [&](int task, int thread) {
    runs[task] += is_busy.at(thread).exchange(true) ? 2 : 1;
    if (task % 16 == 15) std::this_thread::yield();
    is_busy[thread] = false;
  });
  return std::ranges::count(runs, 1) == tasks;
}

// Holds every thread in its first task until all have one, and returns those tasks.
std::vector<int> first_tasks(const ThreadPool& pool, int tasks) {
  std::vector<int> first(pool.size(), -1);
  std::latch arrived(pool.size());
  pool.for_each(tasks, [&](int task, int thread) {
    if (first[thread] >= 0) return;
    first[thread] = task;
    arrived.arrive_and_wait();
  });
  return first;
}

std::set<std::filesystem::path> threads_of_process() {
  const std::filesystem::directory_iterator threads("/proc/self/task");
  return {begin(threads), end(threads)};
}

// The status with which a forked child exits.
template <class Work>
int in_child(const Work& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work());
  int status = -1;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(ThreadPool, RunsEveryTaskOnceAwakeOrAsleep) {
  for (const int threads : {1, 2, 7, 64, 130}) {
    for (int tasks = 0; tasks < 300; tasks += 1 + threads / 8) {
      if (tasks % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(3));
      ASSERT_TRUE(runs_correctly(ThreadPool(threads), tasks)) << tasks << " tasks on " << threads;
    }
  }
  EXPECT_ERROR(ThreadPool(-1), "found -1");
}

TEST(ThreadPool, StartsEachThreadOnItsOwnRange) {
  for (int loop = 0; loop < 20; ++loop) ASSERT_THAT(first_tasks(ThreadPool(4), 10), ElementsAre(0, 3, 5, 8));
}

TEST(ThreadPool, StealsTheRangeOfAThreadThatIsHeldUp) {
  constexpr int kTasks = 40;
  for (const int held : {0, kTasks / 2}) {
    std::latch others(kTasks - 1);
    std::vector<int> threads(kTasks);
    ThreadPool(2).for_each(kTasks, [&](int task, int thread) {
      threads[task] = thread;
      task == held ? others.wait() : others.count_down();
    });
    EXPECT_NE(threads[held + 1], threads[held]);
  }
}

TEST(ThreadPool, ServesSeveralCallersEachWithinItsLimit) {
  std::vector<std::future<bool>> callers;
  for (const int threads : {2, 3, 3, 7, 16}) {
    callers.push_back(std::async(std::launch::async, [threads] {
      std::minstd_rand random(threads);
      for (int loop = 0; loop < 500; ++loop) {
        if (!runs_correctly(ThreadPool(threads), static_cast<int>(random() % 40))) return false;
      }
      return true;
    }));
  }
  for (std::future<bool>& caller : callers) EXPECT_TRUE(caller.get());
}

TEST(ThreadPool, DoesNotWaitForWorkersThatAnotherCallerHolds) {
  const ThreadPool pool(std::max(64, available_cores()));
  std::latch held(pool.size());
  std::latch released(1);
  const std::jthread other([&] {
    pool.for_each(pool.size(), [&](int /*task*/, int /*thread*/) {
      held.count_down();
      released.wait();
    });
  });
  held.wait();
  EXPECT_TRUE(runs_correctly(pool, 100));
  released.count_down();
}

TEST(ThreadPool, LeavesAReservedCoreAlone) {
  const ThreadPool pool(std::min(available_cores(), ThreadPool::kMaxThreads));
  if (pool.size() == 1) GTEST_SKIP() << "there is only one core";
  first_tasks(pool, pool.size());
  {
    const ReservedCore reserved;
    std::vector<int> threads(10 * pool.size());
    pool.for_each(static_cast<int>(threads.size()), [&](int task, int thread) {
      threads[task] = thread;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    });
    EXPECT_THAT(threads, Each(testing::Lt(pool.size() - 1)));
  }
  EXPECT_THAT(first_tasks(pool, pool.size()), Each(testing::Ge(0)));
}

TEST(ThreadPool, RunsALoopInsideAnother) {
  const ThreadPool pool(7);
  std::vector<int> correct(20);
  pool.for_each(20, [&](int task, int /*thread*/) { correct[task] = runs_correctly(pool, task) ? 1 : 0; });
  EXPECT_THAT(correct, Each(1));
}

TEST(ThreadPool, CarriesTheLowestTasksExceptionToTheCaller) {
  for (const int threads : {1, 2, 7}) {
    const auto body = [](int task, int /*thread*/) { require(task % 20 != 19, "task {} failed", task); };
    EXPECT_ERROR(ThreadPool(threads).for_each(100, body), "task 19 failed");
    EXPECT_TRUE(runs_correctly(ThreadPool(threads), 100));
  }
}

TEST(ThreadPool, HandlesShareTheirWorkersWhichSleepWhenIdle) {
  const auto before = threads_of_process();
  for (int handle = 0; handle < 5; ++handle) first_tasks(ThreadPool(4), 4);
  const auto after = threads_of_process();
  EXPECT_LE(after.size(), before.size() + std::max(4, usable_threads()));  // A sanitizer may add a thread.
  for (const std::filesystem::path& thread : after) {
    if (before.contains(thread)) continue;
    // A worker that never slept would hold the test here.
    for (std::string state; state != "S"; std::this_thread::yield()) {
      std::ifstream(thread / "stat").ignore(100, ')') >> state;
    }
  }
}

#if !defined(__SANITIZE_THREAD__) && defined(__x86_64__)  // ThreadSanitizer and qemu allow no threads after a fork.

TEST(ThreadPool, TheChildOfAForkStartsItsOwnWorkers) {
  const ThreadPool pool(3);
  first_tasks(pool, 3);
  EXPECT_EQ(in_child([&] { return first_tasks(pool, 30).back(); }), 20);
  EXPECT_THAT(first_tasks(pool, 3), ElementsAre(0, 1, 2));
}

TEST(ThreadPool, DoesNotWaitForAPausedWorker) {
  const auto with_paused_worker = [] {
    static std::atomic<bool> is_paused = false;
    std::signal(SIGUSR1, [](int /*signal*/) {
      is_paused = true;
      pause();
    });
    std::latch arrived(2);
    pthread_t worker{};
    ThreadPool(2).for_each(2, [&](int /*task*/, int thread) {
      if (thread == 1) worker = pthread_self();
      arrived.arrive_and_wait();
    });
    pthread_kill(worker, SIGUSR1);
    while (!is_paused) std::this_thread::yield();
    return runs_correctly(ThreadPool(2), 100) && runs_correctly(ThreadPool(2), 2) ? 0 : 1;
  };
  EXPECT_EQ(in_child(with_paused_worker), 0);
}

TEST(ThreadPool, MakesDoWithTheThreadsThatCanStart) {
  if (!AddressLimit::kIsUsable) GTEST_SKIP() << AddressLimit::kWhyUnusable;
  const auto with_little_memory = [] {
    const AddressLimit limit(40);  // There is room for a few stacks.
    const bool is_correct = runs_correctly(ThreadPool(ThreadPool::kMaxThreads), 2000);
    return is_correct && threads_of_process().size() < 500 ? 0 : 1;
  };
  EXPECT_EQ(in_child(with_little_memory), 0);
}

#endif

TEST(UsableThreads, KeepWithinTheAffinityMask) {
  EXPECT_EQ(usable_threads(1), 1);
  EXPECT_EQ(usable_threads(ThreadPool::kMaxThreads), available_cores());
  const std::vector<int> allowed = processors_in_affinity_mask();
  bind_this_thread({allowed.back()});
  EXPECT_EQ(usable_threads(), 1);
  EXPECT_EQ(usable_threads(8), 1);
  bind_this_thread(allowed);
}

TEST(UsableThreads, AreNotNarrowedByOnePinnedCaller) {
  const std::vector<int> allowed = processors_in_affinity_mask();
  std::jthread([&] {
    bind_this_thread({allowed.back()});
    EXPECT_EQ(processors_in_affinity_mask(), allowed);
  }).join();
}

}  // namespace
}  // namespace myna::test
