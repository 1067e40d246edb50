#pragma once

#include <memory>

#include "core/thread_pool.h"
#include "ops/vulkan/driver/queue.h"
#include "ops/vulkan/products/matrix.h"

namespace myna::vulkan {

// The threads arrange strips in staging memory while the device fetches earlier ones.
std::shared_ptr<VulkanMatrix> pack_matrix(const MatrixSource& source, const ThreadPool& threads, Queue& queue);

}  // namespace myna::vulkan
