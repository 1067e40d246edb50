#pragma once

#include <memory>

#include "ops/backend.h"

namespace myna::cuda {

// `threads` pack weights.
std::unique_ptr<Backend> make_backend(int device, int threads);

}  // namespace myna::cuda
