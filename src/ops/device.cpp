#include "ops/device.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "ops/cpu/cpu_ops.h"

namespace myna {

Device choose_device(std::string_view name) {
  require(name == "auto" || name == "cpu", "the device is '{}', expected auto or cpu", name);
  return {.description = "cpu"};
}

std::unique_ptr<Ops> make_ops(const Device& /*device*/, int threads) {
  // More threads than cores would only make each other wait.
  return make_cpu_ops({.threads = std::min(threads, available_cores())});
}

}  // namespace myna
