#pragma once

#include <cstddef>

#include "ops/cuda/driver/queue.h"

namespace myna::cuda {

// Copies between the host and the GPU. Small copies are kernels that reach into pinned host memory, so that a step's
// tables and results are part of its graph.
class Transfers {
 public:
  explicit Transfers(Queue& queue);
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers() { queue_.abandon(); }  // Its kernels reach into the pinned memory.

  void upload(const void* host, void* device, std::size_t bytes);
  void download(const void* device, void* host, std::size_t bytes);

 private:
  std::byte* take_pinned(std::size_t bytes);
  void copy_directly(const void* from, void* to, std::size_t bytes, cudaMemcpyKind direction);
  void finish();

  Queue& queue_;
  Owned<std::byte*, cudaFreeHost> pinned_;
  std::size_t used_ = 0;
};

}  // namespace myna::cuda
