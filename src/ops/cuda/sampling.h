#pragma once

#include <cstdint>

#include "ops/cuda/driver/queue.h"
#include "ops/operands.h"

namespace myna::cuda {

void draw(Queue& queue, Tensor logits, Table<const Draw> draws, Table<int> out);
void summarize(Queue& queue, Tensor logits, Table<const LogitQuery> queries, Table<const std::uint32_t> masks,
               Table<LogitSummary> out);

}  // namespace myna::cuda
