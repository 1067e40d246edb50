#include "core/platform/processor.h"

#include <sched.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <thread>

namespace myna {

std::vector<int> processors_in_affinity_mask() {
  cpu_set_t mask;
  const bool has_mask = sched_getaffinity(getpid(), sizeof mask, &mask) == 0;
  const int end = has_mask ? CPU_SETSIZE : static_cast<int>(std::thread::hardware_concurrency());
  std::vector<int> processors;
  for (int index = 0; index < end; ++index) {
    if (!has_mask || CPU_ISSET(index, &mask)) processors.push_back(index);
  }
  return processors;
}

void bind_this_thread(const std::vector<int>& processors) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int index : processors) CPU_SET(index, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

bool has_neon_dot_product() {
#ifdef __aarch64__
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

bool has_neon_byte_matrices() {
#ifdef __aarch64__
  return (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0;
#else
  return false;
#endif
}

}  // namespace myna
