#include "ops/gpu/module.h"

#include <future>

#include "core/error.h"
#include "ops/cuda/cuda_backend.h"
#include "ops/cuda/driver/blas.h"
#include "ops/cuda/driver/status.h"
#include "ops/cuda/driver/transfers.h"

namespace myna::cuda {
namespace {

int count_devices() {
  int driver_version = 0;
  check(cudaDriverGetVersion(&driver_version));
  if (driver_version == 0) return 0;
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice) return 0;
  check(status);
  return count;
}

cudaDeviceProp properties_of(int index) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index));
  return properties;
}

GpuFacts describe(int index) {
  const cudaDeviceProp properties = properties_of(index);
  return {.name = properties.name, .memory = properties.totalGlobalMem, .is_integrated = properties.integrated != 0};
}

void try_device(int index) {
  const cudaDeviceProp properties = properties_of(index);
  require(10 * properties.major + properties.minor >= 75, "{} has compute capability {}.{}, expected 7.5 or more",
          properties.name, properties.major, properties.minor);
  // cuBLASLt is slow to load, and so is a context to create, so the two overlap.
  std::future<void> blas = std::async(std::launch::async, Blas::load_library);
  // A transfer runs a kernel, which fails if this build has no code for the card.
  Queue queue(index);
  int word = 0;
  Transfers(queue).download(queue.allocate(sizeof word).get(), &word, sizeof word);
  blas.get();
}

}  // namespace
}  // namespace myna::cuda

const myna::GpuModule* myna_gpu_module() {
  static constexpr myna::GpuModule kModule{myna::cuda::count_devices, myna::cuda::describe, myna::cuda::try_device,
                                           myna::cuda::make_backend};
  return &kModule;
}
