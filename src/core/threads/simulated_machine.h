#pragma once

#include <optional>

#include "core/thread_pool.h"

namespace myna {

struct SimulatedMachine {
  int cores;
  void (*run)(const Loop& loop);  // It takes the place of the workers.
};

// Only the recorder in bench/cores sets this, before `main` starts.
inline constinit std::optional<SimulatedMachine> simulated_machine;

}  // namespace myna
