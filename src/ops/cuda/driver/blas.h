#pragma once

#include <cstdint>
#include <memory>

#include "ops/cuda/driver/queue.h"

struct cublasLtContext;

namespace myna::cuda {

// Dense rows of F16 values, aligned to 256 bytes.
struct HalfRows {
  const std::uint16_t* data = nullptr;
  int rows = 0;
  int columns = 0;  // A multiple of 64.
};

// Large products, by cuBLASLt.
class Blas {
 public:
  static void load_library();  // Throws if it is not installed.

  // Fills `sums`, [rows of x, rows of weights], which is dense and aligned like them.
  void multiply(Queue& queue, const HalfRows& x, const HalfRows& weights, float* sums);

 private:
  std::shared_ptr<cublasLtContext> handle_;
};

}  // namespace myna::cuda
