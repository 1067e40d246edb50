#pragma once

#include <memory>

#include "core/thread_pool.h"
#include "ops/cuda/driver/transfers.h"
#include "ops/cuda/products/matrix.h"

namespace myna::cuda {

// Rearranges weights on the host and uploads them, a few megabytes at a time.
std::shared_ptr<CudaMatrix> pack_matrix(const MatrixSource& source, ThreadPool& threads, Queue& queue,
                                        Transfers& transfers);

}  // namespace myna::cuda
