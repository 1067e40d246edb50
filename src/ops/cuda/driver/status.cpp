#include "ops/cuda/driver/status.h"

#include "ops/device.h"

namespace myna::cuda {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or cuBLASLt would take it for a failure of its own.
  if (status == cudaErrorMemoryAllocation) throw OutOfDeviceMemory("the GPU is out of memory");
  throw std::runtime_error(fmt::format("CUDA failed: {}", cudaGetErrorString(status)));
}

}  // namespace myna::cuda
