#include "peaks.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstring>

#include "core/thread_pool.h"
#include "ops/cpu/cpu_ops.h"
#include "ops/cpu/kernels.h"

namespace myna::bench {
namespace {

constexpr std::size_t kMemoryBytes = std::size_t{1} << 30;  // Well past any cache.

cpu::Target chosen_target() {
  const std::string name = make_cpu_ops({.threads = 1})->name();
  const std::vector<cpu::Target> targets = cpu::supported_targets();
  return *std::ranges::find_if(targets, [&](const cpu::Target& target) {
    return name.find(std::string(target.name) + ",") != std::string::npos;
  });
}

// Runs at the limit on every thread.
class PeakRun {
 public:
  explicit PeakRun(Limit limit) : limit_(limit), memory_(allocate_host(kMemoryBytes)) {
    if (limit == Limit::memory) std::memset(memory_.get(), 1, kMemoryBytes);
  }

  double operator()() {  // Returns the work done.
    constexpr int kRounds = 2'000'000;
    std::atomic<double> work = 0;
    pool_.for_each(pool_.size(), [&](int task, int /*thread*/) {
      const std::size_t share = kMemoryBytes / pool_.size() / 4096 * 4096;
      work += limit_ == Limit::floats  ? kernels_.floats(kRounds)
              : limit_ == Limit::bytes ? kernels_.bytes(kRounds)
                                       : kernels_.memory(memory_.get() + task * share, share);
    });
    return work;
  }

 private:
  Limit limit_;
  Memory memory_;
  cpu::PeakKernels kernels_ = cpu::peak_kernels(chosen_target());
  ThreadPool pool_{available_cores()};
};

double peak(Limit limit) {
  static std::array<double, 3> peaks{};
  double& best = peaks.at(static_cast<int>(limit));
  if (best > 0) return best;
  PeakRun run(limit);
  for (int round = 0; round < 15; ++round) {
    const auto start = std::chrono::steady_clock::now();
    const double work = run();
    best = std::max(best, work / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

void sustained(benchmark::State& state, Limit limit) {
  PeakRun run(limit);
  double work = 0;
  for ([[maybe_unused]] auto iteration : state) work = run();
  report(state, limit, work);
}

BENCHMARK_CAPTURE(sustained, , Limit::floats)->Name("peak/float32")->UseRealTime();
BENCHMARK_CAPTURE(sustained, , Limit::bytes)->Name("peak/int8")->UseRealTime();
BENCHMARK_CAPTURE(sustained, , Limit::memory)->Name("peak/memory")->UseRealTime();

}  // namespace

void report(benchmark::State& state, Limit limit, double work) {
  state.SetLabel(limit == Limit::floats ? "FLOP" : limit == Limit::bytes ? "OP" : "B");
  state.counters["rate"] = {work, benchmark::Counter::kIsIterationInvariantRate};
  state.counters["share"] = {work / peak(limit), benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace myna::bench
