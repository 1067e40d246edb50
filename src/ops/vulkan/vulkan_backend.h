#pragma once

#include <memory>

#include "core/thread_pool.h"
#include "ops/backend.h"

namespace myna::vulkan {

// `threads` pack the weights.
std::unique_ptr<Backend> make_backend(int device, ThreadPool threads);

}  // namespace myna::vulkan
