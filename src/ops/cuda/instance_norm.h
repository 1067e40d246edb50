#pragma once

#include "ops/cuda/driver/queue.h"
#include "ops/operands.h"

namespace myna::cuda {

void instance_norm(Queue& queue, Tensor x, Tensor target, float epsilon, Tensor out);

}  // namespace myna::cuda
