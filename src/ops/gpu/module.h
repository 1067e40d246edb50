#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "core/thread_pool.h"
#include "ops/backend.h"

namespace myna {

// What a driver says of a device, before any work is given to it.
struct GpuFacts {
  std::string name;
  std::size_t memory = 0;      // Bytes.
  bool is_integrated = false;  // It shares the host's memory.
  bool is_software = false;    // The CPU plays its part.
  std::string driver;          // Its name and version, where those are known.
  std::string features;        // For people: what the kernels use of it, or what it lacks.
  std::size_t kernels = 0;     // It changes whenever the module's kernels do.
  std::string uuid;            // It tells cards of one name apart. Only Vulkan gives it.
};

// What libmyna-cuda.so and libmyna-vulkan.so offer. They are loaded at run time, so that the program needs neither's
// libraries to start.
struct GpuModule {
  int (*count_devices)();  // 0 without a driver. Throws if the driver does not work.
  GpuFacts (*describe)(int index);
  void (*try_device)(int index);  // Throws if it cannot run the kernels.
  std::unique_ptr<Backend> (*make_backend)(int index, ThreadPool threads);
};

}  // namespace myna

extern "C" [[gnu::visibility("default")]] const myna::GpuModule* myna_gpu_module();
