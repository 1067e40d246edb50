#pragma once

#include "ops/vulkan/driver/queue.h"

namespace myna::vulkan {

void draw(Queue& queue, Tensor logits, Table<const Draw> draws, Table<int> out);
void summarize(Queue& queue, Tensor logits, Table<const LogitQuery> queries, Table<const std::uint32_t> masks,
               Table<LogitSummary> out);

}  // namespace myna::vulkan
