#include "core/platform/processor.h"

#include <sched.h>
#include <sys/auxv.h>

#include <thread>

namespace myna {

int cores_in_affinity_mask() {
  cpu_set_t mask;
  const bool has_mask = sched_getaffinity(0, sizeof mask, &mask) == 0;
  return has_mask ? CPU_COUNT(&mask) : static_cast<int>(std::thread::hardware_concurrency());
}

bool has_neon_dot_product() {
#ifdef __aarch64__
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

}  // namespace myna
