#pragma once

#include "ops/cuda/driver/queue.h"
#include "ops/operands.h"

namespace myna::cuda {

void polar(Queue& queue, Tensor complex, Tensor out);
void predicted_spectrum(Queue& queue, Tensor x, Tensor out);
void log_power(Queue& queue, Tensor power, const LogScale& scale, Tensor out);

}  // namespace myna::cuda
