#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ops/ops.h"

namespace myna {

struct CpuOptions {
  int threads = 0;     // 0: as many as the process may use.
  std::string target;  // One of cpu_targets(). Empty: that in MYNA_CPU_TARGET, or else the fastest.
};

std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options = {});

inline std::unique_ptr<Ops> make_cpu_ops(const CpuOptions& options = {}) {
  return std::make_unique<Ops>(make_cpu_backend(options));
}

// The instruction sets that this processor has kernels for, fastest first.
std::vector<std::string> cpu_targets();

}  // namespace myna
