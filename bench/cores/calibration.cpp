#include "cores/calibration.h"

#include <array>
#include <atomic>
#include <cstring>
#include <thread>

#include "core/error.h"
#include "core/memory.h"
#include "core/thread_pool.h"
#include "core/threads/spin.h"
#include "cores/clocks.h"

namespace myna::bench {
namespace {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void work_for(double seconds) {
  for (const double end = wall_seconds() + seconds; wall_seconds() < end;) continue;
}

// The tasks are long enough that the worker always gets its own.
double measure_barrier(const ThreadPool& pool) {
  constexpr double kTaskSeconds = 3e-6;
  const auto typical = [&](int tasks) {
    std::vector<double> times(5000);
    for (double& time : times) {
      const double start = wall_seconds();
      pool.for_each(tasks, [](int /*task*/, int /*thread*/) { work_for(kTaskSeconds); });
      time = wall_seconds() - start;
    }
    return median(times);
  };
  return typical(2) - typical(1);
}

}  // namespace

PoolCosts measure_pool_costs() {
  require(available_cores() >= 2, "measuring a barrier needs two cores");
  const ThreadPool pool(2);
  std::vector<double> calls;
  std::vector<double> delays;
  for (int round = 0; round < 100; ++round) {
    std::this_thread::sleep_for(3 * kSpinTime);
    std::array<double, 2> began{};
    std::atomic<int> arrived = 0;
    const double start = wall_seconds();
    pool.for_each(2, [&](int /*task*/, int thread) {
      began.at(thread) = wall_seconds() - start;
      for (++arrived; arrived < 2;) std::this_thread::yield();
    });
    calls.push_back(began[0]);
    delays.push_back(began[1]);
  }
  return {measure_barrier(pool), median(calls), median(delays)};
}

double measure_bandwidth() {
  constexpr std::size_t kTaskBytes = 1 << 20;
  constexpr int kTasks = 1024;
  const Memory memory = allocate_host(kTasks * kTaskBytes);
  std::memset(memory.get(), 1, kTasks * kTaskBytes);
  std::vector<double> rates(7);
  for (double& rate : rates) {
    const double start = wall_seconds();
    ThreadPool(usable_threads()).for_each(kTasks, [&](int task, int /*thread*/) {
      require(std::memchr(memory.get() + task * kTaskBytes, 0, kTaskBytes) == nullptr, "the memory has changed");
    });
    rate = kTasks * kTaskBytes / (wall_seconds() - start);
  }
  return median(rates);
}

}  // namespace myna::bench
