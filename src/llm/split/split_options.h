#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "llm/split/ring.h"
#include "ops/operands.h"

namespace myna {

// Where a language model's layers may go.
struct SplitOptions {
  std::optional<int> gpu_layers;  // On a GPU; the rest stay on the CPU. None: as many as fit.
  int threads = 0;                // For those on the CPU, as `make_ops` takes them.
  CacheType cache_type = CacheType::f16;

  Ring* ring = nullptr;  // If given, its ranks share the layers, each on one device. It outlives the model.
  std::function<void(std::string_view)> on_notice;  // One line on what went where.
};

}  // namespace myna
