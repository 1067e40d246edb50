#pragma once

#include <memory>
#include <string>

#include "core/thread_pool.h"
#include "ops/backend.h"

namespace myna {

// What libmyna-cuda.so offers. It is loaded at run time, so that the program needs nothing of CUDA to start.
struct CudaModule {
  int (*count_devices)();                // 0 without a driver. Throws if the driver does not work.
  std::string (*try_device)(int index);  // Its name. Throws if it cannot run the kernels.
  std::unique_ptr<Backend> (*make_backend)(int index, ThreadPool threads);
};

}  // namespace myna

extern "C" [[gnu::visibility("default")]] const myna::CudaModule* myna_cuda_module();
