#include "core/thread_pool.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/platform/cgroup.h"
#include "core/platform/processor.h"
#include "core/threads/core_choice.h"
#include "core/threads/simulated_machine.h"
#include "core/threads/workers.h"

namespace myna {

int available_cores() {
  if (simulated_machine) return simulated_machine->cores;
  const auto allowed = static_cast<double>(processors_in_affinity_mask().size());
  return std::max(1, static_cast<int>(std::min(allowed, std::ceil(read_cgroup_limits().cores))));
}

int usable_threads(int requested) {
  const int available = std::min(available_cores(), ThreadPool::kMaxThreads);
  if (requested != 0) return std::min(requested, available);
  return simulated_machine ? available : std::min(available, CoreChoice::of_this_machine().count());
}

ThreadPool::ThreadPool(int threads)
    : threads_(threads), run_(simulated_machine ? simulated_machine->run : run_on_workers) {
  require(threads >= 1 && threads <= kMaxThreads, "expected 1 to {} threads, found {}", kMaxThreads, threads);
}

}  // namespace myna
